"""The errors that a user can act on, each with the command's exit status."""

import errno


class ShardsmithError(Exception):
    """The message names the file, the cause and the cure."""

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


_SET_UP_CURES = {
    errno.EACCES: "Give this user access to it, or choose another path.",
    errno.EPERM: "Give this user access to it, or choose another path.",
    errno.EROFS: "Choose a place that can be written to.",
    errno.EISDIR: "Name a file, not a folder.",
    errno.ENOTDIR: "Part of that path is a file. Choose another path.",
    errno.EEXIST: "A file is in the way. Move it, or choose another path.",
    errno.ENAMETOOLONG: "Choose a shorter path.",
}


def explain_os_error(error: OSError) -> ShardsmithError:
    cause = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
    if error.errno in _SET_UP_CURES:
        return UsageError(f"{cause} {_SET_UP_CURES[error.errno]}")
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return TransientError(f"{cause} Free some space, then run the same command again.")
    return TransientError(f"{cause} Run the same command again once the files have stopped changing.")
