"""Checks of Kafka: its brokers, this user's rights, and how the topics are set up."""

import time
from collections.abc import Iterator
from typing import Any

from kafka.admin import ConfigResource, MemberToRemove
from kafka.errors import (
    GroupAuthorizationFailedError,
    KafkaError,
    TopicAuthorizationFailedError,
    UnknownTopicOrPartitionError,
    for_code,
)

from state.packs import LARGEST_PACK
from stream.doctor.connections import check_broker
from stream.doctor.results import CheckResult
from stream.settings import Settings
from stream.text import counted, listed
from stream.topics import input_for, ledger_topics, named_topics, own_topics, patterns
from stream.worker.pipeline import provisioning

OLDEST_BROKER = (2, 4)  # the first that creates a topic with its default number of partitions
DAY_MS = 86_400_000
COORDINATOR_TRIES = 10  # A new cluster needs a moment to give any group a coordinator.


def check_brokers(settings: Settings, admin: Any) -> Iterator[CheckResult]:
    brokers = [each for each in admin.describe_cluster()["brokers"] if not each.get("is_fenced")]
    yield CheckResult("ok", f"Kafka at {settings.kafka.servers} answers, with {counted(len(brokers), 'broker')}")
    for broker in brokers:
        if trouble := check_broker(settings, broker["host"], broker["port"]):
            yield CheckResult("problem", f"By the cluster's advertised.listeners, a broker at {trouble}")
        elif admin.get_broker_version_data(broker["broker_id"]).broker_version < OLDEST_BROKER:
            oldest = ".".join(map(str, OLDEST_BROKER))
            yield CheckResult("problem", f"Broker {broker['broker_id']} is older than Kafka {oldest}; upgrade it")


def check_groups(settings: Settings, admin: Any) -> Iterator[CheckResult]:
    for group in settings.name, settings.replay_group:
        if _may_read_group(admin, group):
            continue
        denial = f"Kafka denies access to the consumer group {group}"
        if group == settings.name:
            yield CheckResult("problem", f"{denial}; grant this user Read on it")
        else:
            yield CheckResult("warning", f"{denial}, so dead letters cannot be replayed; grant this user Read on it")


def _may_read_group(admin: Any, group: str, tries: int = COORDINATOR_TRIES) -> bool:
    """Kafka lists no rights for a group that does not exist yet, so this removes a member that does not exist.

    That request needs Read, and changes nothing.
    """
    try:
        admin.remove_group_members(group, [MemberToRemove("no-such-member")])
    except GroupAuthorizationFailedError:
        return False
    except KafkaError as error:
        if not (error.retriable and tries):
            raise
        time.sleep(0.5)
        return _may_read_group(admin, group, tries - 1)
    return True


def check_topics(settings: Settings, admin: Any, topics: list[Any]) -> Iterator[CheckResult]:
    """`topics` describes those that the settings name or match."""
    errors = {found["name"]: for_code(found["error_code"]) for found in topics}
    missing = [name for name, error in errors.items() if error is UnknownTopicOrPartitionError]
    present = [found for found in topics if not found["error_code"]]
    refusals = provisioning.create(settings, admin, missing, dry_run=True) if missing else {}
    yield from (CheckResult("problem", refusal) for refusal in refusals.values())
    if created := [name for name in missing if name not in refusals]:
        yield CheckResult("ok", f"A worker will create these topics: {listed(created, 8)}")
    for pattern in patterns(settings):
        if not any(input_for(settings, name) == pattern for name in errors):
            fix = "check the pattern, which is shell-style, and that this user has Read on the topics"
            yield CheckResult("warning", f"No topic matches {pattern} yet; if one should, {fix}")

    results = [result for found in topics for result in _check_access(settings, found)]
    allowed, configs = provisioning.replicas_allowed(settings, admin), _configs(admin, present)
    for found in present:
        if problem := provisioning.wrong_partitions(settings, found):
            results.append(CheckResult("problem", problem))
        if warning := provisioning.too_few_replicas(found, allowed):
            results.append(CheckResult("warning", warning))
        if config := configs[found["name"]]:
            results += [*check_replicas(settings, found, config), *_check_config(settings, found["name"], config)]
    if hidden := [name for name, config in configs.items() if not config]:
        text = f"The retention of {listed(hidden)} was not checked; to check it, grant this user DescribeConfigs there"
        results.append(CheckResult("warning", text))
    yield from results
    if present and not results:
        yield CheckResult("ok", f"Rights, replicas and retention are in order on {listed(sorted(configs), 8)}")


def _check_access(settings: Settings, found: Any) -> Iterator[CheckResult]:
    name, error = found["name"], for_code(found["error_code"])
    written_only = settings.topics.alerts, settings.topics.scores
    rights = ["WRITE"] if name in written_only else ["READ", "WRITE"] if name in own_topics(settings) else ["READ"]
    if lacking := rights if error is TopicAuthorizationFailedError else provisioning.missing_rights(found, *rights):
        grant = " and ".join(map(str.title, lacking))
        yield CheckResult("problem", f"Kafka denies access to the topic {name}; grant this user {grant} on it")
    elif found["error_code"] and error is not UnknownTopicOrPartitionError:
        yield CheckResult("problem", f"Kafka cannot describe the topic {name} ({error.__name__}); read its log")
    if leaderless := [str(each["partition_index"]) for each in found["partitions"] if each["leader_id"] < 0]:
        text = f"The topic {name} has partitions without a leader ({listed(leaderless)})"
        yield CheckResult("problem", f"{text}; start the brokers that are down")


def _configs(admin: Any, topics: list[Any]) -> dict[str, dict[str, str]]:
    """Each topic's settings, which are empty if this user may not see them."""
    resources = [ConfigResource("TOPIC", found["name"]) for found in topics]
    described = admin.describe_configs(resources, config_filter="all")["topic"] if topics else {}
    return {name: {key: each["value"] for key, each in config.items()} for name, config in described.items()}


def check_replicas(settings: Settings, found: Any, config: dict[str, str]) -> Iterator[CheckResult]:
    name, needed, replicas = found["name"], int(config["min.insync.replicas"]), provisioning.replicas_of(found)
    if name not in own_topics(settings):
        return
    if (in_step := min(len(each["isr_nodes"]) for each in found["partitions"])) < min(needed, replicas):
        text = f"The topic {name} has {counted(in_step, 'replica')} in step, and a write needs {needed}"
        yield CheckResult("problem", f"{text}; start the brokers that are down")
    elif needed == 1 and replicas >= provisioning.REPLICAS:
        text = f"The topic {name} can acknowledge a record that only one broker has"
        yield CheckResult("warning", f"{text}; set its min.insync.replicas to 2")
    elif needed > 1 and needed >= replicas:
        text = f"The topic {name} has {counted(replicas, 'replica')}, and a write needs {needed}"
        yield CheckResult("warning", f"{text}, so no broker can be spared; lower its min.insync.replicas")
    if replicas > 1 and config["unclean.leader.election.enable"] == "true":
        text = f"The topic {name} lets a replica that is behind take over, which loses records"
        yield CheckResult("warning", f"{text}; set its unclean.leader.election.enable to false")


def _check_config(settings: Settings, name: str, config: dict[str, str]) -> Iterator[CheckResult]:
    def advice(fault: str, setting: str, problem: bool = False) -> CheckResult:
        return CheckResult("problem" if problem else "warning", f"The topic {name} {fault}; set its {setting}")

    internal, letters = provisioning.is_internal(settings, name), name == settings.topics.dead_letters
    retention = int(config["retention.ms"]) if "delete" in config["cleanup.policy"] else -1
    if "compact" in config["cleanup.policy"] and (internal or name == settings.topics.alerts):
        yield advice("is compacted, which loses records", "cleanup.policy to delete", problem=internal)
    # The broker's default takes all but the rarest packs and letters.
    if (internal or letters) and int(config["max.message.bytes"]) < LARGEST_PACK:
        yield advice("may refuse a large record", f"max.message.bytes to {LARGEST_PACK}")
    if letters and retention >= 0:
        yield advice("deletes letters by age, replayed or not", "retention.ms to -1, with a retention.bytes")
    elif 0 <= retention < DAY_MS:
        risk = "too short to rebuild Redis from a backup" if internal else "so a longer outage loses some"
        yield advice(f"keeps records for {retention / 3.6e6:.2g} h, {risk}", f"retention.ms to {7 * DAY_MS}")
    if name in ledger_topics(settings) and config["message.timestamp.type"] != "LogAppendTime":
        yield advice("orders corrections by the producers' clocks", "message.timestamp.type to LogAppendTime")


def describe_topics(settings: Settings, admin: Any) -> list[Any]:
    found = [*admin.describe_topics(named_topics(settings)), *provisioning.matching(settings, admin)]
    return sorted(found, key=lambda each: each["name"])
