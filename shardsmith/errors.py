"""The errors that a user can act on, each with the command's exit status."""

import errno
from concurrent.futures import BrokenExecutor

# A plain rerun keeps the shards whose size and time are as it left them.
RESTORE = "Copy the data again, or convert it again with --force."


class ShardsmithError(Exception):
    """An error that the user can act on. Its message names the file, the cause and the cure."""

    exit_status = 3


class DataError(ShardsmithError):
    """The data failed its checks."""

    exit_status = 1


class UsageError(ShardsmithError):
    """The call or the set-up is wrong."""

    exit_status = 2


class TransientError(ShardsmithError):
    """Running the same command again may succeed."""

    exit_status = 3


_MORE_MEMORY = "Give the run more memory."
_SET_UP_CURES = {
    errno.EACCES: "Give this user access to it, or choose another path.",
    errno.EPERM: "Give this user access to it, or choose another path.",
    errno.EROFS: "Choose a place that can be written to.",
    errno.EISDIR: "Name a file, not a folder.",
    errno.ENOTDIR: "Part of that path is a file. Choose another path.",
    errno.EEXIST: "A file is in the way. Move it, or choose another path.",
    errno.ENAMETOOLONG: "Choose a shorter path.",
    errno.ELOOP: "Its symbolic links form a loop. Mend them, or choose another path.",
    errno.ENOTEMPTY: "A folder is in the way. Move it, or choose another path.",
    errno.EXDEV: "Keep the output and all that is in it on one file system.",
    errno.EFBIG: "Lift the limit on a file's size (ulimit -f), or choose a file system that takes larger files.",
    errno.EMFILE: "Raise the limit on open files (ulimit -n).",
    errno.ENOMEM: _MORE_MEMORY,
    **dict.fromkeys((errno.ENXIO, errno.ENODEV, errno.ESPIPE), "Name an ordinary file, not a pipe, socket or device."),
    **dict.fromkeys(
        (errno.EINVAL, errno.EILSEQ, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EMLINK),
        "This file system does not allow the name or the operation. Choose another place.",
    ),
}


def explain_os_error(error: OSError) -> ShardsmithError:
    cause = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
    if error.errno in _SET_UP_CURES:
        return UsageError(f"{cause} {_SET_UP_CURES[error.errno]}")
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return TransientError(f"{cause} Free some space, then run the same command again.")
    return TransientError(f"{cause} Run the same command again once the files have stopped changing.")


def explain(error: BaseException) -> ShardsmithError | None:
    """What to tell the user of an error, or None for one that nothing foresaw."""
    if isinstance(error, ShardsmithError):
        return error
    if isinstance(error, OSError):
        return explain_os_error(error)
    if isinstance(error, MemoryError):
        return UsageError(f"The run ran out of memory. {_MORE_MEMORY}")
    if isinstance(error, RecursionError):
        return DataError("The input is nested too deeply to be read. Flatten its files or its folders.")
    if isinstance(error, BrokenExecutor):
        return TransientError("A worker process ended, perhaps for lack of memory. Run the same command again.")
    return None
