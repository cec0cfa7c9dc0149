"""Reads Beam's flags for S3 into settings. Beam would give them to no local or Dask worker, so the job carries them."""

import os
from collections.abc import Sequence

from beam_pipelines.beam_flags import parse, refuse_secrets
from shardsmith.errors import UsageError
from shardsmith.storage.settings import Settings


def storage_settings(flags: Sequence[str]) -> Settings:
    """How to reach S3, from Beam's flags or else from the environment."""
    refuse_secrets(flags)
    given = vars(parse(flags)) if flags else {}

    def value(name: str, *variables: str) -> str | None:
        sources = given.get(f"s3_{name}"), given.get(f"aws_{name}"), *map(os.environ.get, variables)
        return next(filter(None, sources), None)

    endpoint = value("endpoint_url", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
    if endpoint and "@" in endpoint:
        raise UsageError("The S3 endpoint's URL holds credentials. Take them out, and set AWS_ACCESS_KEY_ID instead.")
    verify = value("verify")
    return Settings(
        endpoint,
        value("region_name", "AWS_DEFAULT_REGION", "AWS_REGION"),
        {"false": False, "true": None}.get(str(verify).lower(), verify),
        not value("disable_ssl"),
        value("api_version"),
    )
