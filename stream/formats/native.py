"""The native records, as types that msgspec checks while it decodes."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated

import msgspec
from msgspec import Meta

from stream import limits

_EPOCH = Meta(ge=-9 * 10**18, le=9 * 10**18)

Name = Annotated[str, Meta(min_length=1, max_length=limits.NAME_LENGTH)]
Stamp = Annotated[int, _EPOCH] | Annotated[float, _EPOCH] | Annotated[datetime, Meta(tz=True)] | None
Value = Annotated[float, Meta(ge=-limits.VALUE, le=limits.VALUE)] | None
Values = Annotated[dict[str, Value], Meta(min_length=1, max_length=limits.CHANNELS)]


class Reading(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """A sensor's channels at one time. `ts` is RFC 3339 or an epoch number; without it, the Kafka record's time."""

    sensor: Name
    values: Values
    ts: Stamp = None


class PlainEntry(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """An amount that adds to its item in the month of its `date`. The same `id` again replaces it."""

    ledger: Name
    book: Name
    item: Name
    amount: Decimal
    date: str | None = None
    month: str | None = None
    id: Name | None = None
