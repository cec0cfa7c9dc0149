"""A split as a stream that knows its epoch and its place in it, and can save and restore both."""

import dataclasses
import operator
import warnings
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from shardsmith.errors import UsageError
from shardsmith.readers import division
from shardsmith.readers.division import Share
from shardsmith.readers.epoch import StreamSettings, pieces_of, read_epoch
from shardsmith.readers.split import Found, Split

# It must rise with any change to the order of examples, as a state holds only their count.
_STATE_VERSION = 1
_USE_TORCHDATA = "Use torchdata's StatefulDataLoader and its own state_dict and load_state_dict, or num_workers=0."

# The cells that a process shares with its loader workers.
_EPOCH, _PROGRESS, _HOLDER = range(CELLS := 3)


class _Progress(IntEnum):
    """What has happened in the epoch."""

    NOTHING = 0
    # `set_epoch` named it, and no pass has begun since.
    NAMED = 1
    BEGUN = 2
    ENDED = 3


class _Holder(IntEnum):
    """Who knows the place in the epoch."""

    MAIN = 0
    WORKERS = 1
    # The main process has loaded a place that workers cannot go on from.
    ONLY_MAIN = 2


@dataclass
class _Place:
    epoch: int
    given: int = 0
    # After a state of a finished epoch, torchdata begins a pass, reads ahead in it, and drops it for another.
    may_be_dropped: bool = False
    # A pass was begun here after a state was loaded, and nothing has asked it for a record yet.
    is_unasked: bool = False


class Stream:
    """The passes over a split. Each loader worker has a copy, and all share `cells`, which start as `CELLS` zeros."""

    def __init__(self, split: Split, settings: StreamSettings, cells: Any) -> None:
        self.split, self.settings, self.cells = split, settings, cells
        # That of the latest pass, or one that was loaded for the next.
        self._place = _Place(0)
        self._is_loaded = False

    @property
    def epoch(self) -> int:
        return int(self.cells[_EPOCH])

    def set_epoch(self, epoch: int, share: Share) -> None:
        epoch = operator.index(epoch)
        if epoch != self.epoch:
            self._warn_if_skipped(self._place)
        if self._is_loaded and self.cells[_HOLDER] != _Holder.WORKERS and self._outranks(self._place, epoch, share):
            return
        if epoch != self.epoch:
            self._place, self._is_loaded = _Place(epoch), False
            self.cells[_HOLDER] = _Holder.MAIN
        self.cells[_EPOCH], self.cells[_PROGRESS] = epoch, _Progress.NAMED

    def length(self, share: Share) -> int:
        """The number of examples in a whole pass."""
        return division.length(pieces_of(self.split.counts, self.settings, share, self.epoch))

    def start(self, share: Share) -> Iterator[Found]:
        """Begins a pass: at the place that was loaded, or else at the start of the epoch."""
        place = self._place
        if self._is_loaded and place.epoch == self.epoch:
            place.is_unasked = not share.num_workers
        else:
            # torchdata drops the pass of a state that was saved after the loop, and this one then repeats the epoch.
            if place.is_unasked and place.given and place.epoch == self.epoch and self._is_complete(place, share):
                self._note(_Progress.ENDED, place, share)
            self._place = _Place(self.epoch)
        self._is_loaded = False
        records = self._records(self._place, share)
        if self._place.is_unasked:
            weakref.finalize(records, self._warn_if_skipped, self._place)  # The skipped epoch may be the last.
        return records

    def state_dict(self, share: Share) -> dict[str, Any]:
        if not share.num_workers and self.cells[_HOLDER] == _Holder.WORKERS:
            raise UsageError(f"The loader's workers have read this epoch, and only they know how far. {_USE_TORCHDATA}")
        place = self._place if share.num_workers or self._place.epoch == self.epoch else _Place(self.epoch)
        return {"epoch": place.epoch, "given": place.given, **self._identity(share)}

    def load_state_dict(self, state: Mapping[str, Any], share: Share) -> None:
        place = self._checked(state, share)
        if self.cells[_PROGRESS] == _Progress.NAMED and not self._outranks(place, self.epoch, share):
            self._place, self._is_loaded = _Place(self.epoch, may_be_dropped=True), True
            return
        self._place, self._is_loaded = place, True
        self.cells[_EPOCH], self.cells[_PROGRESS] = place.epoch, _Progress.NOTHING
        self.cells[_HOLDER] = _Holder.ONLY_MAIN if place.given and not share.num_workers else _Holder.MAIN

    def _records(self, place: _Place, share: Share) -> Iterator[Found]:
        place.is_unasked = False
        if share.num_workers and self.cells[_HOLDER] == _Holder.ONLY_MAIN:
            raise UsageError(f"The dataset's state was saved with num_workers=0, and workers read it. {_USE_TORCHDATA}")
        if self.settings.shuffle and share.worker == 0 and self.cells[_PROGRESS] == _Progress.ENDED:
            warnings.warn(
                f"Epoch {place.epoch} is read again, in the same order and with the same random transforms. "
                "Call set_epoch before each pass.",
                stacklevel=2,
            )
        if not share.num_workers and place.epoch != self.epoch:
            warnings.warn(
                f"This pass gives epoch {place.epoch}, as it began before set_epoch named {self.epoch}. "
                "Call set_epoch before the loader's iterator is made.",
                stacklevel=2,
            )
        self._note(_Progress.BEGUN, place, share)
        for found in read_epoch(self.split.shards, self.settings, share, place.epoch, place.given):
            place.given += 1
            yield found
        if not place.may_be_dropped:
            self._note(_Progress.ENDED, place, share)

    def _note(self, progress: _Progress, place: _Place, share: Share) -> None:
        # One worker speaks for all, unless it is still reading ahead in an epoch that the loop has left.
        if share.worker == 0 and place.epoch == self.epoch:
            self.cells[_PROGRESS] = progress
            self.cells[_HOLDER] = _Holder.WORKERS if share.num_workers else _Holder.MAIN

    def _outranks(self, place: _Place, named: int, share: Share) -> bool:
        """Whether a loaded place holds against `set_epoch`. Their order cannot decide, as torchdata loads late."""
        if named < place.epoch:
            warnings.warn(f"set_epoch named {named}, but the state goes on with epoch {place.epoch}.", stacklevel=2)
        elif named > place.epoch and not self._is_complete(place, share):
            warnings.warn(f"set_epoch named {named}, so the rest of epoch {place.epoch} is left out.", stacklevel=2)
        return named <= place.epoch

    def _is_complete(self, place: _Place, share: Share) -> bool:
        """Whether less than a batch is left, as `drop_last` ends an epoch there."""
        return self.length(share) - place.given < self.settings.batch_size

    def _warn_if_skipped(self, place: _Place) -> None:
        # A loader's state holds that its last batch was short. It then ends the next pass without asking for a record.
        if place is self._place and place.may_be_dropped and place.is_unasked:
            place.is_unasked = False
            warnings.warn(
                f"Epoch {place.epoch} was skipped: the loader's state was saved at the last batch of an earlier epoch, "
                "inside the loop. Resume such a state with its own epoch, or save after the loop.",
                stacklevel=2,
            )

    def _identity(self, share: Share) -> dict[str, Any]:
        """All that must be the same for a count of examples to mean the same place."""
        data = {"split": self.split.name, "examples": sum(self.split.counts), "digest": self.split.digest}
        # Ranks that are in step are at the same place, so one rank's state serves them all.
        readers = share._asdict() | {"rank": None if self.settings.equal_steps else share.rank}
        return {"version": _STATE_VERSION, **data, **dataclasses.asdict(self.settings), **readers}

    def _checked(self, state: Mapping[str, Any], share: Share) -> _Place:
        own = self._identity(share)
        if not isinstance(state, Mapping) or not state.keys() >= {"epoch", "given", *own}:
            raise UsageError("This is no state of a StreamingDataset. A loader's state goes to that loader.")
        if differing := [f"{key} was {state[key]!r} and is {own[key]!r}" for key in own if state[key] != own[key]]:
            of = "other data" if state["digest"] != own["digest"] else "other settings"
            raise UsageError(
                f"{self.split.parts[0].folder}: the state is of {of}: {'; '.join(differing)}. "
                "Resume with what it was saved with, or load no state and start an epoch with set_epoch."
            )
        epoch, given = state["epoch"], state["given"]
        if not (isinstance(epoch, int) and isinstance(given, int) and 0 <= given <= self.length(share)):
            raise UsageError(f"The state is damaged: epoch {epoch!r} has no example {given!r}. Load another.")
        return _Place(epoch, given)
