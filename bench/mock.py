"""mock.py --port P --latency-ms L: an OpenAI-style server on loopback that gives top marks. It judges nothing."""
import argparse
import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

parser = argparse.ArgumentParser()
parser.add_argument("--port", type=int)
parser.add_argument("--latency-ms", type=float)
options = parser.parse_args()


def best(schema):
    if schema["type"] == "object":
        return {name: best(inner) for name, inner in schema["properties"].items()}
    return "ok" if schema["type"] == "string" else max(schema.get("enum", [1]))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        reply = json.dumps(best(request["response_format"]["json_schema"]["schema"]))
        body = json.dumps({"choices": [{"message": {"content": reply}, "finish_reason": "stop"}]})
        time.sleep(options.latency_ms / 1000)
        self.wfile.write(f"HTTP/1.1 200 OK\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode())


ThreadingHTTPServer.request_queue_size = 1024
ThreadingHTTPServer(("127.0.0.1", options.port), Handler).serve_forever()
