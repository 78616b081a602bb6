"""What the forges' REST APIs share: a bearer token, Link paging, rate limits, JSON errors."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any, Final
from urllib.parse import urlencode, urljoin, urlsplit

import requests

from gitops import __version__
from gitops.repo.errors import ForgeBusyError, ForgeDeniedError, ForgeError, UntrustedForgeError
from gitops.repo.scrub import scrub

PAGE_SIZE: Final = 100
_MOST_PAGES = 100
_MOST_REDIRECTS = 3
# GitHub asks for a minute's wait after a secondary limit that names no time.
_UNSTATED_WAIT = 60.0


@dataclass(frozen=True, slots=True)
class Api:
    """A client of one forge's REST API, with the token that it sends."""

    url: str
    token: str = field(repr=False)
    needs: str
    """The rights that a token must have, for the message when it lacks them."""
    headers: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 30.0
    ca_file: str | None = None

    def call(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> Any:
        return self._json(self._send(method, self.url + path, body))

    def pages(self, path: str, **query: str) -> Iterator[Any]:
        """Every item of a list."""
        url = f"{self.url}{path}?{urlencode({**query, 'per_page': PAGE_SIZE})}"
        for _ in range(_MOST_PAGES):
            response = self._send("GET", url, None)
            yield from self._json(response)
            if "next" not in response.links:
                return
            # Only the query is taken: behind a proxy, a forge often misnames its own host.
            url = f"{self.url}{path}?{urlsplit(response.links['next']['url']).query}"
        raise ForgeError(f"{self._host} lists over {_MOST_PAGES * PAGE_SIZE:,} items at {path}.")

    @property
    def _host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    def _send(self, method: str, url: str, body: Mapping[str, Any] | None) -> requests.Response:
        for _ in range(_MOST_REDIRECTS + 1):
            response = self._once(method, url, body)
            if not response.is_redirect:
                break
            # A renamed repository redirects. Followed here, a POST stays a POST.
            url = urljoin(url, response.headers["location"])
            if urlsplit(url)[:2] != urlsplit(self.url)[:2]:
                raise ForgeError(
                    f"{self._host} redirects to {urlsplit(url).hostname}, where the token is not "
                    "sent.",
                    "Correct the remote's URL or the API's.",
                )
        if response.status_code >= 300:
            raise self._failure(f"{method} {urlsplit(url).path}", response)
        return response

    def _once(self, method: str, url: str, body: Mapping[str, Any] | None) -> requests.Response:
        def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
            # As `auth`, because a plain header would lose to an entry in ~/.netrc.
            request.headers["Authorization"] = f"Bearer {self.token}"
            return request

        try:
            return requests.request(
                method,
                url,
                json=body,
                headers={"User-Agent": f"poolsync/{__version__}", **self.headers},
                auth=authorize,
                timeout=self.timeout,
                verify=self.ca_file or True,
                allow_redirects=False,
            )
        except requests.exceptions.SSLError:
            raise UntrustedForgeError(
                f"no trusted connection to {self._host} could be made.",
                "If its certificate is from your own authority, name that in REQUESTS_CA_BUNDLE.",
            ) from None
        except requests.RequestException as error:
            timed_out = isinstance(error, requests.Timeout)
            what = f"did not answer within {self.timeout:g} s" if timed_out else "cannot be reached"
            raise ForgeBusyError(f"{self._host} {what}.", "Check the network.") from None

    def _json(self, response: requests.Response) -> Any:
        try:
            return response.json() if response.content else None
        except ValueError:
            raise ForgeError(
                f"{self._host} did not answer with JSON.", "Check the API's URL."
            ) from None

    def _failure(self, request: str, response: requests.Response) -> ForgeError:
        status, reason = response.status_code, scrub(_reason(response), [self.token])[:500]
        what = f"{self._host} answered {request} with {status} ({reason})."
        if (wait := _rate_limit_wait(response, reason)) is not None:
            return ForgeBusyError(
                what, f"Its rate limit ends in {wait:.0f} s; try then.", retry_after=wait
            )
        if status >= 500:
            return ForgeBusyError(what, "Try again later.")
        if status == 401:
            return ForgeDeniedError(what, "The token is wrong or has expired.", status=status)
        # Forges answer 404 for a private repository that the token may not see.
        if status in (403, 404):
            return ForgeDeniedError(what, f"Check that the token has {self.needs}.", status=status)
        return ForgeError(what, status=status)


def _reason(response: requests.Response) -> str:
    def words(value: object) -> list[str]:
        if isinstance(value, list):
            return [word for item in value for word in words(item)]
        if isinstance(value, dict):
            if "message" in value:
                return words(value["message"])
            return [f"{key} {' '.join(words(item))}" for key, item in value.items()]
        return [str(value)] if value else []

    try:
        answer = response.json()
        parts = [answer.get(key) for key in ("message", "errors", "error", "error_description")]
    except (ValueError, AttributeError):
        parts = []
    return "; ".join(words(parts)) or str(response.reason)


def _rate_limit_wait(response: requests.Response, reason: str) -> float | None:
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if (seconds := headers.get("retry-after", "")).isdecimal():
        return float(seconds)
    for prefix in ("x-ratelimit", "ratelimit"):
        reset = headers.get(f"{prefix}-reset", "")
        if headers.get(f"{prefix}-remaining") == "0" and reset.isdecimal():
            return max(0.0, int(reset) - _clock(response)) + 1
    return _UNSTATED_WAIT if response.status_code == 429 or "rate limit" in reason else None


def _clock(response: requests.Response) -> float:
    """The forge's time, which is the one that its limits go by."""
    try:
        return parsedate_to_datetime(response.headers["date"]).timestamp()
    except (KeyError, ValueError):
        return time.time()
