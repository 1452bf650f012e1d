"""A loopback server that answers as version 1 of iNaturalist's API is documented to."""

import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from PIL import Image

MAX_PER_PAGE = 200


class FakeINaturalist(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.api = f"{self.origin}/v1"
        self.taxa, self.observations, self.requests = [], [], []
        self.upsets = {}
        """For a path, the (status, headers, body) to give before the true answer."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()

    def add_taxon(self, name, *, synonyms=(), **fields):
        taxon = {"id": len(self.taxa) + 1, "name": name, "rank": "species", "is_active": True}
        self.taxa.append((taxon | fields, [name, *synonyms]))
        return taxon["id"]

    def observe(self, taxon, *, user=None, licences=("cc-by",), grade="research"):
        number = len(self.observations) + 1
        user = user or f"user{number}"
        photos = [
            {
                "id": 10 * number + place,
                "license_code": licence,
                "url": f"{self.origin}/photos/{10 * number + place}/square.jpeg",
                "attribution": f"(c) {user}, some rights reserved",
            }
            for place, licence in enumerate(licences)
        ]
        self.observations.append(
            {
                "id": number,
                "quality_grade": grade,
                "observed_on": "2026-05-01",
                "taxon": {"id": taxon},
                "user": {"id": number, "login": user},
                "photos": photos,
            }
        )

    def answer(self, path, query):
        self.requests.append(path)
        if self.upsets.get(path):
            return self.upsets[path].pop(0)
        if path.startswith("/photos/"):
            side = {"square": 75, "medium": 500}[path.rsplit("/", 1)[1].split(".")[0]]
            Image.new("RGB", (side, side), "olive").save(jpeg := io.BytesIO(), "JPEG")
            return 200, {}, jpeg.getvalue()
        if path.startswith("/v1/taxa/"):
            results = [t for t, _ in self.taxa if str(t["id"]) in path.rsplit("/", 1)[1].split(",")]
        else:
            results = {"/v1/taxa": self._taxa, "/v1/observations": self._observations}[path](query)
        per_page = min(int(query.get("per_page", 30)), MAX_PER_PAGE)
        page = {"total_results": len(results), "page": 1, "per_page": per_page}
        return 200, {}, json.dumps(page | {"results": results[:per_page]}).encode()

    def _taxa(self, query):
        return [
            taxon | {"matched_term": matched[0]}
            for taxon, names in self.taxa
            if (matched := [name for name in names if name.lower().startswith(query["q"].lower())])
            and (taxon["is_active"] or query.get("is_active") == "any")
        ]

    def _observations(self, query):
        licences = query["photo_license"].split(",")
        found = [
            observation
            for observation in self.observations
            if observation["taxon"]["id"] == int(query["taxon_id"])
            and observation["id"] > int(query.get("id_above", 0))
            and query.get("quality_grade") in (None, observation["quality_grade"])
            and any(photo["license_code"] in licences for photo in observation["photos"])
        ]
        return found if query.get("order") == "asc" else found[::-1]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        status, headers, body = self.server.answer(address.path, dict(parse_qsl(address.query)))
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *details):
        pass
