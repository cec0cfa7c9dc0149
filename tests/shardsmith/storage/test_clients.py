"""The stores' clients, against a server that gives the answers which a real store gives only rarely."""

import base64
import bisect
import contextlib
import gzip
import hashlib
import http.server
import json
import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, urlsplit

import pytest

from shardsmith import DataError, TransientError, UsageError, storage
from shardsmith.storage import objects
from shardsmith.storage.client import ABSENT
from tests.conftest import installed

FOUND = 200, b"content"


class Store(http.server.ThreadingHTTPServer):
    """`answer(request)` gives a status, a body and perhaps headers."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Request)
        self.requests, self.answer, self.closing = [], lambda request: FOUND, threading.Event()

    def answer_in_turn(self, *answers):
        self.answer = lambda request: answers[min(len(self.requests), len(answers)) - 1]


class Request(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def respond(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        self.close_connection = True
        if (answer := self.server.answer(self)) is None:
            self.server.closing.wait()
            return
        status, body, *headers = answer
        self.send_response(status)
        for header in (("Content-Length", len(body)), ("ETag", '"tag"'), ("Connection", "close"), *headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = respond


@pytest.fixture
def store(monkeypatch):
    with Store() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in ("AWS_ENDPOINT_URL", "STORAGE_EMULATOR_HOST"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}")
        objects._client.cache_clear()
        yield server
        objects._client.cache_clear()
        server.closing.set()
        server.shutdown()


@pytest.fixture
def waits(monkeypatch):
    installed("boto3", "aws")
    monkeypatch.setattr("time.sleep", (seconds := []).append)
    return seconds


@pytest.fixture
def gcs(monkeypatch):
    installed("google.cloud.storage", "gcp")
    from shardsmith.storage import gcs

    monkeypatch.setitem(gcs._QUICK, "retry", gcs._QUICK["retry"].with_delay(0.001, 0.001))
    return gcs


def refusal(code, status=400):
    return status, f"<Error><Code>{code}</Code></Error>".encode()


def content_md5(data):
    return base64.b64encode(hashlib.md5(data).digest()).decode()


@pytest.mark.parametrize("request_", [storage.read_bytes, storage.file_version, storage.names_in, storage.remove])
def test_s3_is_given_about_fifteen_seconds(store, waits, request_):
    store.answer_in_turn(refusal("InternalError", 500))
    with pytest.raises(TransientError, match="the store kept failing"):
        request_("s3://data/a")
    assert (len(store.requests), 13.5 < sum(waits) < 17.5) == (6, True)


def test_each_of_many_requests_gets_all_its_attempts(store, waits):
    def answer(request):
        return FOUND if sum(other.path == request.path for other in store.requests) == 6 else refusal("Busy", 503)

    store.answer = answer
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(storage.read_bytes, [f"s3://data/{n}" for n in range(12)])) == [b"content"] * 12


@pytest.mark.parametrize("request_", [storage.read_bytes, storage.file_version])
def test_an_expired_token_is_a_passing_fault(store, waits, monkeypatch, request_):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    store.answer_in_turn(refusal("ExpiredToken"))
    with pytest.raises(TransientError, match=r"s3://data/a: the AWS credentials have expired .* Renew them"):
        request_("s3://data/a")


def test_credentials_that_were_renewed_in_their_file_are_taken_up(store, waits, monkeypatch, tmp_path):
    def write(key):
        (tmp_path / "credentials").write_text(f"[default]\naws_access_key_id={key}\naws_secret_access_key=dummy\n")

    def answer(request):
        write("renewed")
        return FOUND if "Credential=renewed/" in request.headers["Authorization"] else refusal("ExpiredToken")

    write("expired")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    store.answer = answer
    assert (storage.read_bytes("s3://data/a"), len(store.requests)) == (b"content", 2)


@pytest.mark.parametrize("answer", [refusal("InvalidRequest"), refusal("NotImplemented", 501), refusal("No", 403)])
def test_what_no_retry_cures_is_not_retried(store, waits, answer):
    store.answer_in_turn(answer)
    with pytest.raises(UsageError, match="refused"):
        storage.read_bytes("s3://data/a")
    assert len(store.requests) == 1


def test_an_upload_has_the_checksum_that_every_store_knows_and_is_repeated_if_it_arrives_damaged(store, waits):
    store.answer_in_turn(refusal("BadDigest"), (200, b""))
    storage.write_bytes("s3://data/a", b"shard")
    sent = [(request.body, request.headers["Content-MD5"]) for request in store.requests]
    assert sent == [(b"shard", content_md5(b"shard"))] * 2
    assert not [name for name in store.requests[0].headers if re.search("checksum|trailer", name, re.IGNORECASE)]


@pytest.mark.parametrize("answer", [refusal("NotImplemented", 501), refusal("InvalidArgument")])
def test_a_store_that_refuses_conditions_gets_the_request_without(store, waits, answer):
    def answer_to(request):
        is_conditional = "If-Match" in request.headers or "If-None-Match" in request.headers
        return answer if is_conditional else (200, b"<CopyObjectResult><ETag>tag</ETag></CopyObjectResult>")

    store.answer = answer_to
    objects.copy("s3://data/a", objects.head("s3://data/a"), "s3://data/b", ABSENT)
    objects.remove("s3://data/a", '"tag"')
    changes = [request for request in store.requests if request.command != "HEAD"]
    assert [(sent.command, sent.headers["If-None-Match"] or sent.headers["If-Match"]) for sent in changes] == [
        ("PUT", "*"),
        ("PUT", None),
        ("DELETE", '"tag"'),
        ("DELETE", None),
    ]


def holding(stored, encoding=None):
    """The answers of GCS for a bucket with one object, as its documentation on transcoding has them."""
    described = {"name": "in/a", "size": len(stored), "generation": "7", "contentEncoding": encoding}

    def answer(request):
        if "alt=media" not in request.path:
            return 200, json.dumps({"items": [described]} if "/o?" in request.path else described).encode()
        assert "gzip" in request.headers["Accept-Encoding"]  # Else GCS unpacks it, and ignores a range.
        headers = [("X-Goog-Generation", 7), *([("Content-Encoding", encoding)] if encoding else [])]
        if not (part := request.headers["Range"]):
            return 200, stored, *headers
        start, end = map(int, part.removeprefix("bytes=").split("-"))
        return 206, stored[start : end + 1], ("Content-Range", f"bytes {start}-{end}/{len(stored)}"), *headers

    return answer


def test_a_stalled_request_to_gcs_is_repeated(store, gcs, monkeypatch):
    assert all(2 * patience["timeout"] < patience["retry"].timeout for patience in (gcs._QUICK, gcs._SLOW))
    monkeypatch.setitem(gcs._QUICK, "timeout", 0.3)
    stalls = [None]
    store.answer = lambda request: stalls.pop() if stalls and "/o/" in request.path else holding(b"content")(request)
    assert (storage.read_bytes("gs://data/in/a"), stalls) == (b"content", [])


@pytest.mark.parametrize("cause", ["retryable", "no answer", "revoked"])
def test_a_token_that_cannot_be_refreshed_is_a_fault_of_the_set_up_only_if_no_retry_helps(
    store, gcs, monkeypatch, cause
):
    from google.auth import exceptions

    error = exceptions.RefreshError("failed", retryable=cause == "retryable")
    error.__cause__ = exceptions.TransportError("failed") if cause == "no answer" else None
    errors, test = [error], threading.current_thread()

    def refresh(*_):
        if errors and threading.current_thread() is test:  # The library asks about the bucket in another.
            raise errors.pop()

    store.answer = holding(b"content")
    monkeypatch.setattr(objects._reach("gs://data")[0]._gcs._credentials, "before_request", refresh)
    with pytest.raises(UsageError, match="credentials") if cause == "revoked" else contextlib.nullcontext():
        assert storage.read_bytes("gs://data/in/a") == b"content"
    errors.append(error)
    monkeypatch.setitem(gcs._QUICK, "retry", gcs._QUICK["retry"].with_timeout(0))
    with pytest.raises(UsageError if cause == "revoked" else TransientError):
        storage.read_bytes("gs://data/in/a")


def test_a_gzipped_object_gives_its_content_in_every_way_and_keeps_the_listings_version(store, gcs):
    content, url = random.Random(0).randbytes(400_000).hex().encode(), "gs://data/in/a"
    store.answer = holding(gzip.compress(content), "gzip")
    assert (storage.read_bytes(url), storage.read_start(url, 100)) == (content, content[:100])
    with storage.open_bytes(url) as file:
        assert file.read() == content
        assert (file.seek(700_000), file.read(9)) == (700_000, content[700_000:700_009])
        assert (file.seek(5), file.read(9), file.seek(0, 2)) == (5, content[5:14], len(content))
    ((_, _, (listed,)),) = storage.walk("gs://data/in", lambda folder: False)
    for limit, read in ((1 << 20, content), (500_000, content[:500_001])):
        with storage.ReadAhead([storage.FileRef(url)], limit) as ahead:
            assert ahead.read(storage.FileRef(url)) == (read, listed.version)


@pytest.mark.parametrize(
    ("name", "stored"), [("a.tfrecord.gz", gzip.compress(b"records", mtime=0)), ("a.xml", b"<plain/>")]
)
def test_an_object_that_has_the_encoding_by_mistake_is_read_as_it_is(store, gcs, name, stored):
    store.answer = holding(stored, "gzip")
    assert storage.read_bytes(f"gs://data/{name}") == storage.read_start(f"gs://data/{name}", 99) == stored


def test_a_gzipped_object_that_is_cut_short_is_named(store, gcs):
    store.answer = holding(gzip.compress(b"content")[:-6], "gzip")
    with pytest.raises(DataError, match=r"gs://data/in/a: .* cannot be unpacked .* Upload it again"):
        storage.read_bytes("gs://data/in/a")


def test_gcs_is_told_which_generations_are_expected(store, gcs):
    store.answer = holding(b"content")
    original = objects.head("gs://data/in/a")
    store.answer = lambda request: (412, b"{}")
    with pytest.raises(TransientError, match="changed by another run"):
        objects.copy("gs://data/in/a", original, "gs://data/b", ABSENT)
    objects.remove("gs://data/in/a", original.tag)
    sent = [sorted(re.findall(r"if\w+=\d+", request.path)) for request in store.requests if request.command != "GET"]
    assert sent == [["ifGenerationMatch=0", "ifSourceGenerationMatch=7"], ["ifGenerationMatch=7"]]


def test_a_large_listing_of_gcs_is_divided_and_has_each_key_once(store, gcs):
    names = [f"{number:05}.jpg" for number in range(20_000)]

    def answer(request):
        query = dict(parse_qsl(urlsplit(request.path).query))
        start = bisect.bisect_left(names, query.get("pageToken", query.get("startOffset", "")).removeprefix("in/"))
        end = start + int(query.get("maxResults", 0))
        page = {"items": [{"name": f"in/{name}", "size": "1", "generation": "7"} for name in names[start:end]]}
        return 200, json.dumps(page | ({"nextPageToken": names[end]} if end < len(names) else {})).encode()

    store.answer = answer
    assert [name for folder in storage.walk("gs://data/in", lambda folder: False) for name in folder.names] == names
    assert any("startOffset" in request.path and "maxResults=1000" in request.path for request in store.requests)


@pytest.mark.parametrize(
    ("key", "date", "name"),
    [
        ("%C3%A9+%2B.jpg", "boto3 would fail at this &", "é +.jpg"),
        ("a=3D_%3d%0A %ff=", "boto3 would fail at this &", "a=3D_=\n \ufffd="),
        ("100%.jpg", "2020-01-01T00:00:00Z", "100%.jpg"),
        ("a%00.jpg", "2020-01-01T00:00:00Z", "a\0.jpg"),
        ("a&amp;&#233;.jpg", "2020-01-01T00:00:00Z", "a&é.jpg"),
        ("<![CDATA[a<b.jpg]]>", "2020-01-01T00:00:00Z", "a<b.jpg"),
    ],
)
def test_a_plain_page_of_s3_is_parsed_by_us_and_any_other_by_boto3(store, waits, key, date, name):
    details = f"<LastModified>{date}</LastModified><ETag>&#34;tag&#34;</ETag><Size>7</Size>"
    entries = "".join(f"<Contents><Key>in/{each}</Key>{details}</Contents>" for each in ("0.jpg", key))
    page = f"<ListBucketResult>{entries}<EncodingType>url</EncodingType></ListBucketResult>"
    store.answer_in_turn((200, page.encode()), FOUND)
    ((_, _, (_, listed)),) = storage.walk("s3://data/in", lambda folder: False)
    assert listed == storage.FileRef(f"s3://data/in/{name}", storage.file_version(listed.location))


def test_a_page_of_s3_that_is_cut_short_is_asked_for_again_and_keys_that_are_not_encoded_stay(store, waits):
    entries = (f"<Contents><Key>in/{name}+%41</Key><ETag>tag</ETag><Size>7</Size></Contents>" for name in "ab")
    page = f"<ListBucketResult>{''.join(entries)}</ListBucketResult>".encode()
    store.answer_in_turn((200, page[: page.rindex(b"<Contents>")]), (200, page))
    assert storage.names_in("s3://data/in") == ["a+%41", "b+%41"]
