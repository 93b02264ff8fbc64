"""A server on loopback with small simulated files, at the paths and in the archives that nilearn's fetchers ask for."""

import hashlib
import io
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.core.data.test_atlas import stand_in as write_atlas
from tests.core.data.test_haxby import downloaded as write_haxby


def packed(folder, *names):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name in names:
            archive.add(folder / name, name)
    return buffer.getvalue()


def offered(scratch):
    """Contents by the end of their address."""
    for name in ("aal3", "harvard-oxford", "schaefer-300"):
        write_atlas(scratch, name)
    subject = packed(write_haxby(scratch).parent, "subj1")
    return {
        "7868/mask.nii.gz": b"unused",
        "haxby2001/MD5SUMS": f"{hashlib.md5(subject).hexdigest()}  subj1-2010.01.14.tar.gz\n".encode(),
        "haxby2001/subj1-2010.01.14.tar.gz": subject,
        "uploads/AAL3v2_for_SPM12.tar.gz": packed(scratch / "aal_3v2", "AAL3"),
        "9902/HarvardOxford.tgz": packed(scratch / "fsl", "data"),
        **{f"MNI/{path.name}": path.read_bytes() for path in (scratch / "schaefer_2018").iterdir()},
    }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = next((body for end, body in self.server.files.items() if self.path.endswith(end)), None)
        if body is None or self.server.fault == "refuse":
            return self.send_error(404 if body is None else 403)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        is_cut = self.server.fault == "cut" and self.path.endswith("gz") and len(body) > 100
        return self.wfile.write(body[: len(body) // 2] if is_cut else body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(scratch):
    """Set its `fault` to "refuse" or "cut"."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.fault, server.url = offered(scratch), None, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
