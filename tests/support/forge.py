"""A local server with the part of GitHub's and GitLab's REST APIs that poolsync uses, as their
references describe it: paths, fields, paging, limits and error bodies."""

import itertools
import json
import re
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.git import QuietHandler, serving

TOKEN = "forge-secret-0123456789"
PROJECT = "platform/fleet"
US, STRANGER = 7, 8


class LocalForge:
    def __init__(self):
        self.requests, self.comments, self.calls = [], [], []
        self.interruptions = []
        """Answers to give first, as (status, headers, body)."""
        self.lose_next_answer = False
        self.read_only = False
        self._ids = itertools.count(1000)

    @contextmanager
    def running(self, certificate=None):
        forge = self

        class Handler(QuietHandler):
            def serve(self):
                status, headers, body = forge._handle(self, json.loads(self.body() or "{}"))
                self.answer(status, b"" if body is None else json.dumps(body).encode(), headers)

        with serving(Handler, certificate) as self.site:
            self.url = self.site + self.prefix
            yield self

    @property
    def writes(self):
        return [call for call in self.calls if call[0] != "GET"]

    def add_request(self, branch, base="main", title="", body="", fork=False):
        request = {"number": len(self.requests) + 1, "branch": branch, "base": base, "open": True}
        self.requests.append(request | {"title": title, "body": body.strip(), "fork": fork})
        return self.requests[-1]

    def add_comment(self, number, body, author=US):
        comment = {"id": next(self._ids), "on": number, "body": body.strip(), "author": author}
        self.comments.append(comment)
        return comment

    def _handle(self, http, fields):
        method, url = http.command, urlsplit(http.path)
        self.calls.append((method, url.path))
        if self.interruptions:
            return self.interruptions.pop(0)
        if http.headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {}, {"message": "Bad credentials"}
        if self.read_only and method != "GET":
            return 403, {}, {"message": "Resource not accessible by integration"}
        if len(fields.get("body") or fields.get("description") or "") > self.limit:
            return self.too_long
        query = dict(parse_qsl(url.query))
        path = url.path.removeprefix(self.prefix).replace(self.root, "")
        numbers = [int(number) for number in re.findall(r"\d+", path)]
        route = f"{method} {re.sub(r'[0-9]+', 'N', path)}"
        status, body = self._route(route, numbers, query | fields)
        if method == "POST" and self.lose_next_answer:
            self.lose_next_answer = False
            return 502, {}, None
        if not isinstance(body, list):
            return status, {}, body
        size, page = min(int(query.get("per_page", 20)), 100), int(query.get("page", 1))
        following = f"{self.site}{url.path}?{urlencode(query | {'page': page + 1})}"
        link = {"Link": f'<{following}>; rel="next"'} if len(body) > page * size else {}
        return status, link, body[(page - 1) * size : page * size]

    def _open(self, branch, base):
        return [
            request
            for request in self.requests
            if request["open"] and request["branch"] == branch and base in (None, request["base"])
        ]

    def _on_comment(self, route, numbers, given):
        if route.startswith("GET"):
            return 200, [self._comment(one) for one in self.comments if one["on"] == numbers[0]]
        if route.startswith("POST"):
            return 201, self._comment(self.add_comment(numbers[0], given["body"]))
        (comment,) = [one for one in self.comments if one["id"] == numbers[-1]]
        if route.startswith("DELETE"):
            self.comments.remove(comment)
            return 204, None
        comment["body"] = given["body"].strip()
        return 200, self._comment(comment)


class LocalGitHub(LocalForge):
    kind, prefix, root, limit = "github", "/api/v3", f"/repos/{PROJECT}", 65_536
    too_long = 422, {}, {"message": "Validation Failed", "errors": ["Body is too long"]}
    workflow_token = False

    def _route(self, route, numbers, given):
        match route:
            case "GET /user" if self.workflow_token:
                return 403, {"message": "Resource not accessible by integration"}
            case "GET /user":
                return 200, {"id": US}
            case "GET /pulls":
                found = self._open(given["head"].removeprefix("platform:"), given.get("base"))
                return 200, [self._request(one) for one in found]
            case "POST /pulls":
                if any(not one["fork"] for one in self._open(given["head"], given["base"])):
                    errors = [{"code": "custom", "message": "A pull request already exists"}]
                    return 422, {"message": "Validation Failed", "errors": errors}
                fields = (given[key] for key in ("head", "base", "title", "body"))
                return 201, self._request(self.add_request(*fields))
            case "PATCH /pulls/N":
                request = self.requests[numbers[0] - 1]
                request |= {key: given[key].strip() for key in ("title", "body") if key in given}
                request["open"] &= given.get("state") != "closed"
                return 200, self._request(request)
            case "GET /issues/N/comments" | "POST /issues/N/comments":
                return self._on_comment(route, numbers, given)
            case "PATCH /issues/comments/N" | "DELETE /issues/comments/N":
                return self._on_comment(route, numbers, given)
        return 404, {"message": "Not Found"}

    def _request(self, request):
        return {
            "number": request["number"],
            "html_url": f"{self.site}/{PROJECT}/pull/{request['number']}",
            "title": request["title"],
            "body": request["body"] or None,
            "head": {"ref": request["branch"], "repo": {"id": 2 if request["fork"] else 1}},
            "base": {"ref": request["base"], "repo": {"id": 1}},
        }

    def _comment(self, comment):
        bot = self.workflow_token and comment["author"] == US
        user = {"id": comment["author"], "type": "Bot" if bot else "User"}
        return {"id": comment["id"], "body": comment["body"], "user": user}


class LocalGitLab(LocalForge):
    kind, prefix, limit = "gitlab", "/api/v4", 1_000_000
    root = "/projects/platform%2Ffleet/merge_requests"
    too_long = 400, {}, {"message": {"note": ["is too long"]}}

    def _route(self, route, numbers, given):
        match route:
            case "GET /user":
                return 200, {"id": US}
            case "GET ":
                assert given["state"] == "opened"
                found = self._open(given["source_branch"], given.get("target_branch"))
                return 200, [self._request(one) for one in found]
            case "POST ":
                branches = given["source_branch"], given["target_branch"]
                if any(not one["fork"] for one in self._open(*branches)):
                    return 409, {"message": ["Another open merge request already exists"]}
                request = self.add_request(*branches, given["title"], given["description"])
                return 201, self._request(request)
            case "PUT /N":
                request = self.requests[numbers[0] - 1]
                request["title"] = given.get("title", request["title"])
                request["body"] = given.get("description", request["body"]).strip()
                request["open"] &= given.get("state_event") != "close"
                return 200, self._request(request)
            case "GET /N/notes" | "POST /N/notes" | "PUT /N/notes/N" | "DELETE /N/notes/N":
                return self._on_comment(route, numbers, given)
        return 404, {"message": "404 Project Not Found"}

    def _request(self, request):
        return {
            "id": 5000 + request["number"],
            "iid": request["number"],
            "web_url": f"{self.site}/{PROJECT}/-/merge_requests/{request['number']}",
            "title": request["title"],
            "description": request["body"] or None,
            "source_project_id": 2 if request["fork"] else 1,
            "target_project_id": 1,
        }

    def _comment(self, comment):
        author = {"id": comment["author"]}
        return {"id": comment["id"], "body": comment["body"], "author": author, "system": False}
