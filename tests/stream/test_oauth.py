"""OAUTHBEARER, and the rights that the manual lists, on a real broker with a token endpoint on loopback."""

import base64
import json
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType

from stream import oauth
from stream.doctor.examination import examine
from stream.local.process import HOST, free_port
from stream.local.servers import kafka_server
from stream.settings import Kafka
from tests.conftest import obtain
from tests.http_servers import http_server
from tests.plant import readings, series
from tests.site import Site, ready, troubled, until

SECRET = "hunter2 +:"
LIFE = 4  # seconds


class Endpoint:
    """Gives the client ann the unsigned tokens that a broker takes by default. `failure` is an HTTP status."""

    def __init__(self, stack):
        self.forms, self.tokens, self.failure = [], [], None
        self.settings = {"sasl": "OAUTHBEARER", "username": "ann", "password": SECRET, "scope": "kafka write"}
        self.settings["token_url"] = f"http://{stack.enter_context(http_server(self.answer))}/token"

    def answer(self, method, path, body, headers):
        assert method == "POST"
        self.forms.append(body.decode())
        known = headers["Authorization"] == f"Basic {base64.b64encode(b'ann:hunter2+%2B%3A').decode()}"
        status = self.failure or (200 if known else 401)
        return status, {}, self.grant() if status == 200 else headers["Authorization"]

    def grant(self):
        parts = {"alg": "none"}, {"sub": "ann", "iat": time.time(), "exp": time.time() + LIFE}
        encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts)
        self.tokens.append(".".join(encoded) + ".")
        return json.dumps({"access_token": self.tokens[-1], "expires_in": str(LIFE)})


@pytest.fixture
def endpoint(stack):
    return Endpoint(stack)


def test_a_token_is_shared_renewed_early_and_kept_while_the_endpoint_is_down(endpoint, monkeypatch):
    def token_at(seconds):
        monkeypatch.setattr(oauth, "time", SimpleNamespace(time=lambda: seconds))
        return endpoint.tokens.index(oauth.tokens_for(Kafka(**endpoint.settings)).get())

    assert [token_at(seconds) for seconds in (0, 1.9, 2)] == [0, 0, 1]
    endpoint.failure = 503
    assert [token_at(seconds) for seconds in (4.5, 5.9)] == [1, 1]
    with pytest.raises(oauth.NoToken, match="HTTP 503"):
        token_at(6)
    endpoint.failure = None
    assert token_at(6.5) == 2
    assert endpoint.forms == ["grant_type=client_credentials&scope=kafka+write"] * 4


def test_a_wrong_secret_is_named_and_not_shown(endpoint):
    with pytest.raises(oauth.NoToken) as refusal:
        oauth.tokens_for(Kafka(**endpoint.settings | {"password": "wrong"})).get()
    assert (
        str(refusal.value)
        == "kafka.token_url answers with HTTP 401; check kafka.username, kafka.password and kafka.scope"
    )


@pytest.mark.chaos
def test_with_the_manuals_rights_alone_a_worker_outlives_its_tokens(redis, endpoint, tmp_path):
    address, listener = f"{HOST}:{free_port()}", "listener.name.sasl_plaintext.oauthbearer"
    module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
    properties = {
        "listeners": f"SASL_PLAINTEXT://{address}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT",
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        f"{listener}.sasl.jaas.config": f'{module} required unsecuredLoginStringClaim_sub="broker";',
        f"{listener}.connections.max.reauth.ms": 60_000,  # With any value, a connection ends with its token.
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    with obtain(kafka_server, tmp_path, overrides=properties) as broker, ExitStack() as stack:
        (folder := tmp_path / "owner").mkdir()
        owner, site = Site(broker.address, redis.address, folder, stack), Site(address, redis.address, tmp_path, stack)
        site.configure(
            kafka=endpoint.settings | {"extensions": {"logicalCluster": "a"}},
            inputs={"sensors": [{"topic": "plant.*"}]},
            log={"level": "debug"},
        )
        admin, topics = stack.enter_context(owner.admin()), site.topics

        def grant(kind, name, *operations):
            resource, allow = ResourcePattern(ResourceType[kind], name), ACLPermissionType.ALLOW
            admin.create_acls(
                [ACL("User:ann", "*", ACLOperation[each.upper()], allow, resource) for each in operations]
            )

        def problems():
            return [
                each.text for each in examine(site.settings) if each.level == "problem" and "Redis" not in each.text
            ]

        owner.create("plant.a", 1)
        rights = {
            ("GROUP", site.name): ["Read"],
            ("TOPIC", topics.alerts): ["Write"],
            ("TOPIC", topics.dead_letters): ["Read", "Write"],
            ("TOPIC", site.settings.entries_topic): ["Read", "Write"],
            ("TOPIC", site.settings.readings_topic): ["Read", "Write"],
            ("TOPIC", topics.sensors): ["Read"],
            ("TOPIC", topics.transactions): ["Read"],
        }
        assert [text.partition(f" {site.name}")[2] for text in problems()] == [
            f"{name.removeprefix(site.name)}; grant this user {' and '.join(operations)} on it"
            for (_, name), operations in rights.items()
        ]
        for resource, operations in rights.items():
            grant(*resource, *operations)
        until(lambda: ["grant this user Create" in text for text in problems()] == [True] * 6, 20)
        for _, name in list(rights)[1:]:
            grant("TOPIC", name, "Create")
        grant("GROUP", f"{site.name}-replay", "Read")
        grant("TOPIC", "plant.a", "Describe")
        until(lambda: problems() == ["Kafka denies access to the topic plant.a; grant this user Read on it"], 20)

        worker, rows = site.start(), readings("pump", series(60))
        assert "plant.a matches a pattern, but is not read" in worker.log.read_text()
        grant("TOPIC", "plant.a", "Read")
        for row in rows[:50]:
            owner.produce("plant.a", [row], key=b"pump")
            time.sleep(LIFE / 12)
        until(lambda: site.used() == 50)
        assert "Cannot make progress" not in worker.log.read_text()

        endpoint.failure = 503
        troubled(worker, "kafka.token_url answers with HTTP 503")
        owner.produce("plant.a", [*rows[50:], b"{"], key=b"pump")
        endpoint.failure = None
        until(lambda: site.used() == 60 and ready(worker))
        assert "syntax" in until(lambda: site.command("dead-letters").stdout)
        assert not any(secret in worker.log.read_text() for secret in ("hunter2", *endpoint.tokens))
