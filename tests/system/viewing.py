"""A running `seactl view`, as the tests of its server and of its page use it."""

import http.client
import json
from urllib.parse import urlencode, urlsplit

from harness import TIMEOUT

MARK_FIELDS = ("track", "shape", "row", "start", "length", "count", "label", "id_track", "ordinal")
NESTED, ASYNC, INSTANT, COUNTER, RUN, STATE, UNREAD, DAMAGED, FRAME = range(9)


class Viewer:
    def __init__(self, session, *options, **spawn_options):
        self.process = session.sandbox.spawn("seactl", "view", session.name, *(options or ["--no-open"]), **spawn_options)
        self.url = self.process.read_line()
        address = urlsplit(self.url)
        self.port, self.root = address.port, address.path

    def __enter__(self):
        return self

    def __exit__(self, *_):
        assert self.process.stop() == 0

    def request(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT)
        try:
            connection.request(method, path if path.startswith("/") else self.root + path, headers=headers)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response
        finally:
            connection.close()

    def ask(self, what, **query):
        """Of a job, the result."""
        response = self.request(f"api/{what}?{urlencode(query)}")
        assert response.status == 200, response.text
        answer = json.loads(response.text.splitlines()[-1])
        return answer.get("result", answer)

    def picture(self, cells=1000, **window):
        """The marks of the whole session, or of a part of it."""
        session = self.ask("session")
        tracks = [track["id"] for track in session["tracks"]] + [cpu["track"] for cpu in session["cpus"]]
        query = {"from": session["from"], "to": session["to"], "tracks": ",".join(map(str, tracks)), **window}
        shift = ((query["to"] - query["from"]) // cells).bit_length()
        while not (answer := self.ask("marks", shift=shift, **query))["isExact"]:
            pass
        names = dict(zip(answer["names"][::2], answer["names"][1::2]))
        marks = [dict(zip(MARK_FIELDS, numbers)) for numbers in zip(*[iter(answer["marks"])] * len(MARK_FIELDS))]
        return [{**mark, "shape": mark["shape"] % 16, "name": names.get(-1 - mark["label"] if mark["shape"] == FRAME else mark["label"])} for mark in marks]
