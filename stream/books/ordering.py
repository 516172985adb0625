"""Which of several records of one id, or of one figure, stands. The order of their arrival never matters.

Comparing two records at a time would not do. Offsets order the records of one partition and times order the others, so
three records can beat each other in a circle. Instead `merge` keeps each record that no other is certain to follow,
such as the last of each partition, and `standing` chooses among those.
"""

from detectors.entries import Entry, Void
from state.books import MIGRATED, Claim, Figure, encode

# A producer sends each partition its own batches, so a broker may stamp two records in the wrong order by this much.
BATCHING_MS = 500


def merge(claims: list[Claim], new: Claim) -> list[Claim]:
    if any(_follows(old, new) for old in claims):
        return claims
    return [*(old for old in claims if not _follows(new, old)), new]


def overtake(old: Claim, new: Claim) -> list[Claim]:
    """A short cut to `merge`, for when `new` stands beyond doubt. Otherwise it gives nothing."""
    one, other = old.record, new.record
    if one.version is not None or other.version is not None or one.position != other.position:
        return [new] if _scale(old) == _scale(new) and _stated(new) > _stated(old) else []
    if old.source == new.source:
        return [new] if new.position > old.position else []
    return [old, new] if new.time > old.time + BATCHING_MS else []


def standing(claims: list[Claim]) -> Entry | Void | Figure | None:
    """The latest, except that a void wins a tie."""
    if len(claims) < 2:
        return claims[0].record if claims else None
    return max(_latest(claims), key=lambda claim: (type(claim.record) is Void, claim.time, _content(claim))).record


def doubt(claims: list[Claim], new: Claim) -> str | None:
    """Why `new` cannot be ordered against an earlier record that says something else, if so."""
    if not claims:
        return None
    record = new.record
    for old in claims:
        if _has_version_alone(old) and _stated(old) == _stated(new) and _conflicts(old, new):
            return f"have the same version, {record.version}"
    if new.time < MIGRATED[2] and any(old.time == MIGRATED[2] and _differs(old, new) for old in _latest(claims)):
        return "were both sent before the upgrade from 0.1.0"
    if len(latest := _latest(merge(claims, new))) > 1 and any(each is new for each in latest):
        for old in latest:
            void, entry = (old, new) if type(old.record) is Void else (new, old)
            overruled = type(void.record) is Void and type(entry.record) is Entry and entry.time > void.time
            if overruled or _conflicts(old, new):
                return "reached different partitions at nearly the same time"
    return None


def _follows(one: Claim, other: Claim) -> bool:
    """Whether `one` is certain to be the later of the two, or the same. This relation is transitive."""
    if _scale(one) != _scale(other):
        return False
    if _stated(one) != _stated(other):
        return _stated(one) > _stated(other)
    if _has_version_alone(one):
        return _tiebreak(one) >= _tiebreak(other)
    return one.source == other.source and _place(one) >= _place(other)


def _latest(claims: list[Claim]) -> list[Claim]:
    """Of the last claim in each partition, the one with the latest time and any that are too close to it to tell."""
    last = {claim.source: claim for claim in sorted(claims, key=_place)}.values()
    newest = max(last, key=lambda claim: (claim.time, claim.brokered))
    return [claim for claim in last if newest.time - claim.time <= BATCHING_MS * (newest.brokered and claim.brokered)]


def _scale(claim: Claim) -> tuple[bool, tuple[int, ...]]:
    """What a record says about its own order compares only with what another says on the same scale."""
    return claim.record.version is None, (claim.record.position or ())[:1]


def _stated(claim: Claim) -> tuple[object, ...]:
    return claim.record.version, claim.record.position or ()


def _has_version_alone(claim: Claim) -> bool:
    return claim.record.version is not None and not claim.record.position


def _conflicts(one: Claim, other: Claim) -> bool:
    return type(one.record) is type(other.record) is not Void and one.record != other.record


def _differs(migrated: Claim, new: Claim) -> bool:
    """Whether they differ in any of the fields that release 0.1.0 kept of a record."""
    kept = "month", "item", "amount"
    return any(getattr(migrated.record, name, None) != getattr(new.record, name, None) for name in kept)


def _place(claim: Claim) -> tuple[int, bytes, int, bool]:
    return claim.position, _content(claim), claim.time, claim.brokered


def _tiebreak(claim: Claim) -> tuple[object, ...]:
    return type(claim.record) is Void, _content(claim), claim.time, claim.source, claim.position, claim.brokered


def _content(claim: Claim) -> bytes:
    return encode(claim.record)
