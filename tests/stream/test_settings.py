import pytest

from stream.errors import UserError
from stream.settings import load


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "offbeat.toml").write_text(text)
        return load(tmp_path / "offbeat.toml")

    return read


def test_variables_override_the_file_and_kubernetes_own_are_left_alone(read, monkeypatch):
    variables = {"KAFKA__SERVERS": "b:1", "SENSORS__LEARN": "400", "KAFKA__TLS": "true", "NAME": "n", "PORT": "tcp://x"}
    for name, value in variables.items():
        monkeypatch.setenv(f"OFFBEAT_{name}", value)
    settings = read('kafka = { servers = "a:1", shards = 3 }')
    assert (settings.name, settings.kafka.servers, settings.kafka.shards, settings.kafka.tls) == ("n", "b:1", 3, True)
    assert settings.tuning("any").learn == 400


def test_later_patterns_refine_earlier_ones(read):
    settings = read("""
        [sensors]
        sensitivity = 2
        [sensors.match."pump-*"]
        direction = "up"
        limits.flow = { low = 1 }
        [sensors.match.pump-7]
        sensitivity = 3
        limits.heat = { high = 90 }
    """)
    pump, fan = settings.tuning("pump-7"), settings.tuning("fan")
    assert (pump.sensitivity, pump.direction, fan.sensitivity, fan.direction) == (3, "up", 2, "both")
    assert pump.limits == {"flow": (1, float("inf")), "heat": (float("-inf"), 90)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('kafka = { server = "a" }', "no setting kafka.server; did you mean kafka.servers"),
        ("[ledgers.shop]\nrelation = []", "did you mean ledgers.shop.relations"),
        ("[sensors.match.a]\nsensitivty = 2", "did you mean sensors.match.a.sensitivity"),
        ('sensors = { learn = "many" }', "sensors.learn: Expected `int"),
        ('[ledgers.shop]\ntimezone = "Mars/Base"', "use a name such as"),
        ('[ledgers.shop]\nrelations = ["a = b +"]', "a = b +"),
        ('topics = { alerts = "sensors" }', "has two uses"),
        ('[[inputs.sensors]]\ntopic = "a"\n' * 2, 'two [[inputs.sensors]] sections have the topic "a"'),
        ('[[inputs.ledgers]]\ntopic = "a.*"\n' * 2, 'two [[inputs.ledgers]] sections have the topic "a.*"'),
        ('kafka = { sasl = "PLAIN" }', "together"),
        ('kafka = { servers = "SASL_SSL://a:9092" }', "choose the protocol with tls and sasl"),
        ("name = ", "offbeat.toml: Invalid value"),
    ],
)
def test_a_mistake_is_named(read, text, message):
    with pytest.raises(UserError) as error:
        read(text)
    assert message in str(error.value)


def test_a_channels_settings_are_refined_one_by_one(read):
    tuning = read("""
        [sensors]
        timezone = "Europe/Berlin"
        channels.flow = { direction = "down" }
        [sensors.match.pump]
        accept_after_seconds = inf
        channels.flow = { min_deviation = 2 }
    """).tuning("pump")
    assert (tuning.timezone, tuning.accept_after_seconds) == ("Europe/Berlin", float("inf"))
    assert (tuning.channels["flow"].direction, tuning.channels["flow"].min_deviation) == ("down", 2)
    with pytest.raises(UserError, match="Mars"):
        read('sensors = { timezone = "Mars" }')
