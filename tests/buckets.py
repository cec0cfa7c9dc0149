"""Fills and reads buckets with the stores' own libraries, and stands between a client and a store."""

import contextlib
import http.client
import http.server
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


class S3Bucket:
    url = "s3://data"

    def __init__(self, endpoint):
        import boto3

        self.endpoint, self.client = endpoint, boto3.client("s3", endpoint_url=endpoint)
        self.environment = {"AWS_ENDPOINT_URL": endpoint}

    def put(self, key, content):
        self.client.put_object(Bucket="data", Key=key, Body=content)

    def get(self, key):
        return self.client.get_object(Bucket="data", Key=key)["Body"].read()

    def keys(self, prefix):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket="data", Prefix=prefix)
        return [entry["Key"] for page in pages for entry in page.get("Contents", ()) if entry["Key"][-1] != "/"]


class GcsBucket:
    url = "gs://data"

    def __init__(self, endpoint):
        from google.auth.credentials import AnonymousCredentials
        from google.cloud import storage

        client = storage.Client("tests", AnonymousCredentials(), client_options={"api_endpoint": endpoint})
        self.endpoint, self.bucket = endpoint, client.bucket("data")
        self.environment = {"STORAGE_EMULATOR_HOST": endpoint}

    def put(self, key, content):
        self.bucket.blob(key).upload_from_string(content)

    def get(self, key):
        return self.bucket.blob(key).download_as_bytes()

    def keys(self, prefix):
        return [blob.name for blob in self.bucket.list_blobs(prefix=prefix)]


def upload(bucket, folder, prefix):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda path: bucket.put(f"{prefix}/{path.relative_to(folder)}", path.read_bytes()), files))
    return f"{bucket.url}/{prefix}"


def dataset_in(bucket, prefix):
    keys = (key for key in bucket.keys(f"{prefix}/") if "/.shardsmith/" not in key)
    return {key.removeprefix(f"{prefix}/"): bucket.get(key) for key in keys}


class Proxy(http.server.ThreadingHTTPServer):
    """Passes requests on to a store. `fault(method, path)` may give a status to answer with, "cut" or "drop"."""

    request_queue_size = 128

    def __init__(self, upstream, delay=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream, self.delay = upstream.removeprefix("http://"), delay
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.fault = lambda method, path: None
        self.requests, self.waiting, self.most_waiting, self.lock = [], 0, 0, threading.Lock()

    def handle_error(self, *_):
        pass  # A client that hangs up.


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.upstream = http.client.HTTPConnection(self.server.upstream)

    def finish(self):
        super().finish()
        self.upstream.close()

    def log_message(self, *_):
        pass

    def relay(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with proxy.lock:
            proxy.requests.append((self.command, self.path))
            fault = proxy.fault(self.command, self.path)
            proxy.waiting += 1
            proxy.most_waiting = max(proxy.most_waiting, proxy.waiting)
        time.sleep(proxy.delay)
        with proxy.lock:
            proxy.waiting -= 1
        self.close_connection = fault is not None
        if isinstance(fault, int):
            self.send_error(fault)
        elif fault != "drop":
            headers = {name: value for name, value in self.headers.items() if name != "Expect"}
            self.upstream.request(self.command, self.path, body, headers)
            answer = self.upstream.getresponse()
            content = answer.read()
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                self.send_header(*(("Content-Length", len(content)) if name == "Transfer-Encoding" else (name, value)))
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


@contextlib.contextmanager
def proxied(upstream, delay=0.0):
    with Proxy(upstream, delay) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        yield proxy
        proxy.shutdown()
