"""The private parts of the stores' libraries. A failure here names the part that a new release has changed."""

from shardsmith.storage import client_internals
from tests.conftest import installed


def test_boto3s_client_has_its_connection_pool():
    client = installed("boto3", "aws").client("s3", endpoint_url="http://127.0.0.1:9")
    pool = client_internals.s3_connections(client)
    assert callable(getattr(pool, "send", None)), "botocore's client._endpoint.http_session.send has changed"


def test_googles_client_has_its_session():
    storage, requests = installed("google.cloud.storage", "gcp"), installed("requests", "gcp")
    session = client_internals.gcs_session(storage.Client(project=None))
    assert isinstance(session, requests.Session), "google.cloud.storage's Client._http has changed"


def test_googles_retry_policy_has_its_predicate():
    policy = installed("google.cloud.storage.retry", "gcp").DEFAULT_RETRY
    may_pass = client_internals.retried_by(policy, None)
    assert may_pass is not None, "google.api_core's Retry._predicate has changed"
    assert (may_pass(ConnectionResetError()), may_pass(KeyError())) == (True, False)
