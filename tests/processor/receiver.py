"""An OTLP/HTTP endpoint that keeps the metrics that it is sent."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from otel_effects._model import names

_NAMES = {metric.name: metric.prometheus_name for metric in names.METRICS}


@contextmanager
def receiver():
    """Yields its address, and a list that gains the samples of each export."""
    exports = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.path == "/v1/metrics":
                exports.append(list(_samples(ExportMetricsServiceRequest.FromString(body))))
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", exports
        finally:
            server.shutdown()


def _samples(request):
    for metric in (
        m for resource in request.resource_metrics for scope in resource.scope_metrics for m in scope.metrics
    ):
        if metric.name in _NAMES:
            for point in (*metric.sum.data_points, *metric.gauge.data_points):
                labels = {pair.key: pair.value.string_value for pair in point.attributes}
                yield _NAMES[metric.name], labels, point.as_int or point.as_double
