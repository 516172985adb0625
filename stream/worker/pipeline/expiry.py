"""Announces dead letters that Kafka deleted before anyone had replayed them."""

import asyncio
from collections.abc import Mapping

from kafka import TopicPartition
from kafka.errors import GroupAuthorizationFailedError
from msgspec import structs

from state.letters import LetterMarks, read_marks, write_marks
from state.store import Store
from stream.records.dead_letters import Letter
from stream.settings import Settings
from stream.worker.pipeline.identity import Topic
from stream.worker.pipeline.letters import LetterFiler
from stream.worker.pipeline.topics import TopicAdmin


def expire(marks: LetterMarks, held: range) -> tuple[LetterMarks, int]:
    """The marks once the topic holds only `held`, and how many waiting letters have gone. A notice is not one.

    >>> marks, gone = expire(LetterMarks("id", replayed=2), range(5, 6))
    >>> gone, expire(marks, range(5, 7))[1], expire(marks, range(7, 7))[1]
    (3, 0, 1)
    """
    expired = range(max(marks.replayed, marks.start), held.start)
    gone = len(expired) - sum(offset in expired for offset in marks.notices)
    notices = [offset for offset in marks.notices if offset >= held.start] + [held.stop] * bool(gone)
    return structs.replace(marks, start=held.start, notices=tuple(notices)), gone


class LetterExpiry:
    def __init__(self, settings: Settings, store: Store, admin: TopicAdmin, filer: LetterFiler) -> None:
        self._store, self._admin, self._filer = store, admin, filer
        self._group, self._partition = settings.replay_group, TopicPartition(settings.topics.dead_letters, 0)

    async def check(self, topics: Mapping[str, Topic]) -> None:
        topic, marks = topics[self._partition.topic], read_marks(self._store)
        if not (marks and topic.continues(marks.topic_id)):
            marks = LetterMarks(topic.id)
        marks = structs.replace(marks, replayed=await asyncio.to_thread(self._replayed, marks))
        held = await asyncio.to_thread(self._admin.held, self._partition)
        marks, gone = expire(marks, held)
        if gone:
            detail = (
                f"{gone:,} dead letters, before offset {held.start}, expired without being replayed; "
                "send their records again if you have them, and lengthen this topic's retention"
            )
            await self._filer.file([Letter.lost(self._partition, topic.id, held.start, detail)])
        write_marks(self._store, marks)

    def _replayed(self, marks: LetterMarks) -> int:
        """Kafka forgets an idle group's offset after a week, which would bring back every replayed letter."""
        try:
            if (committed := self._admin.committed(self._group, self._partition)) is not None:
                return committed
            if marks.replayed:
                self._admin.commit(self._group, self._partition, marks.replayed)
        except GroupAuthorizationFailedError:
            pass  # Without that right, this user cannot replay either.
        return marks.replayed
