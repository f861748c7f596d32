"""The page that registers the App. It needs the token from the console. Once there is an App, it only says so."""

import asyncio
import hmac
import json
import logging
import re
import secrets

import aiohttp
from aiohttp import web
from pydantic import SecretStr
from yarl import URL

from bot.github import App, GitHubError, NotFound, RateLimited
from bot.github.manifest import (
    OPTIONAL,
    PERMISSIONS,
    SUBSCRIBED,
    Registration,
    apps_page,
    convert,
    manifest,
    why_unreachable,
)
from bot.model import InputError
from bot.report.html.templates import render
from bot.server.settings import Credentials, Settings, account, address, is_local, tunnel_hint

log = logging.getLogger(__name__)

HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",  # the page itself carries the rest of the policy
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
USE_THE_LINK = "Open the link that the server printed on its console. It prints a new one each time it starts."
DELETE_IT = "If GitHub has just made an App for it, delete that App: this server doesn't have its keys."


class Setup:
    def __init__(self, settings: Settings, credentials: asyncio.Future[Credentials]) -> None:
        self._settings = settings
        self._credentials = credentials
        self._token = secrets.token_urlsafe(24)
        self._asked: dict[str, tuple[str, str]] = {}  # the organisation and the address, by the `state` sent to GitHub
        self._registrations: dict[str, Registration] = {}  # by code: GitHub hands out the keys only once
        self._finishing = asyncio.Lock()
        self._code = self._install = self._owner = self._step_left = ""  # of the registration whose keys were saved

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/setup", self._ask), web.post("/setup", self._ask), web.get("/setup/done", self._finish)]

    def link(self, port: int) -> str:
        """Never at the public address: if that is mistyped, the token would go to a stranger."""
        host = "localhost" if self._settings.host in ("0.0.0.0", "::") else self._settings.host
        return f"{URL.build(scheme='http', host=host, port=port)}/setup?token={self._token}"

    def invitation(self, port: int) -> str:
        return (
            f"\nTo register your GitHub App, open:\n\n    {self.link(port)}\n\n"
            "From another machine, put the address at which you reach this server before /setup.\n"
        )

    async def _ask(self, request: web.Request) -> web.Response:
        self._admit(request)
        form = {**request.query, **await request.post()}
        typed = {name: str(form.get(name, "")) for name in ("organisation", "public_url")}
        if "change" in form or (request.method != "POST" and "organisation" not in form):
            return self._form(typed)
        try:
            organisation, public_url = _organisation(typed["organisation"]), self._public_url(typed["public_url"])
        except InputError as error:
            return self._form(typed, str(error))
        state = secrets.token_urlsafe(24)
        self._asked[state] = organisation, public_url
        wanted = manifest(
            public_url=public_url,
            redirect_url=f"{_address_in_browser(request, public_url)}/done",
            events=(*SUBSCRIBED, *OPTIONAL),
            organisation=organisation,
            public=self._settings.accounts is not None,
        )
        html = render(
            "setup_confirm.html",
            action=(apps_page(self._settings.github_api_url, organisation) / "new").with_query(state=state),
            manifest=wanted,
            manifest_json=json.dumps(wanted),
            organisation=organisation,
            permissions=PERMISSIONS,
            accounts=sorted(self._settings.accounts or ()),
            change=URL().with_query(token=self._token, change=1, **typed),
        )
        return web.Response(text=html, content_type="text/html", headers=HEADERS)

    async def _finish(self, request: web.Request) -> web.Response:
        async with self._finishing:
            organisation, public_url = self._asked.get(request.query.get("state", ""), ("", ""))
            code = request.query.get("code", "")
            if self._credentials.done():
                raise self._finished(is_operator=bool(public_url), too_late=bool(public_url) and code != self._code)
            if not public_url or not re.fullmatch(r"[\w-]{1,200}", code):
                text = f"Or the server has restarted since. {DELETE_IT} {USE_THE_LINK}"
                raise _notice(web.HTTPForbidden, "This registration did not start here", text)
            async with aiohttp.ClientSession(trust_env=True) as session:
                registration = await self._fetch_keys(session, code)
                if organisation and registration.owner.lower() not in ("", organisation.lower()):
                    problem = (
                        f"GitHub made the App for {registration.owner}, not for {organisation}, so its keys were not "
                        f"saved. Delete it at {registration.html_url}. Then start over here, signed in to GitHub as "
                        "somebody who may register Apps for the organisation."
                    )
                    return self._form({"organisation": organisation, "public_url": public_url}, problem, "../setup")
                credentials = self._save(registration, public_url)
                self._owner = registration.owner
                self._code, self._install = code, f"{registration.html_url}/installations/new"
                if not registration.webhook_secret:
                    await self._send_secret(session, credentials)
            if self._step_left:
                raise self._finished(is_operator=True)
            raise web.HTTPSeeOther(self._install, headers=HEADERS)

    def _admit(self, request: web.Request) -> None:
        token = request.query.get("token", "")
        has_token = token.isascii() and hmac.compare_digest(token, self._token)
        if self._credentials.done():
            raise self._finished(is_operator=has_token)
        if not has_token:
            raise _notice(web.HTTPForbidden, "This page needs its token", USE_THE_LINK)

    def _finished(self, *, is_operator: bool, too_late: bool = False) -> web.HTTPException:
        """The page for a link that is opened again after set-up. Only the operator sees which App it is."""
        public_url = self._settings.completed_by(self._credentials.result()).public_url
        problems = [self._step_left, f"This was a second registration. {DELETE_IT}" if too_late else ""]
        html = render(
            "setup_finished.html",
            problems=[each for each in problems if each and is_operator],
            install=self._install if is_operator else "",
            dashboard=f"{public_url or ''}/",
            owner=self._owner,
            public_url=public_url,
            file=self._settings.credentials_file,
        )
        return web.HTTPOk(text=html, content_type="text/html", headers=HEADERS)

    def _form(self, typed: dict[str, str], problem: str = "", action: str = "setup") -> web.Response:
        html = render(
            "setup.html",
            token=self._token,
            action=action,
            problem=problem,
            **typed,
            fixed_url=self._settings.public_url,
            port=self._settings.port,
        )
        return web.Response(status=400 if problem else 200, text=html, content_type="text/html", headers=HEADERS)

    def _public_url(self, typed: str) -> str:
        typed = typed.strip().rstrip("/").removesuffix("/webhook")
        try:
            url = self._settings.public_url or address(typed if "://" in typed else f"https://{typed}")
        except ValueError:
            raise InputError("Give the server's public address, such as https://bench.example.com.") from None
        if is_local(url):
            step = "restart with that as BENCHWARDEN_PUBLIC_URL" if self._settings.public_url else "give that here"
            raise InputError(
                f"GitHub can't reach {url}. {tunnel_hint(self._settings.port)} It prints an address: {step}."
            )
        if flaw := why_unreachable(url, URL(self._settings.github_api_url)):
            given = self._settings.public_url
            raise InputError(
                f"GitHub can't reach {given or typed}, as {flaw}. "
                f"{'Set BENCHWARDEN_PUBLIC_URL to' if given else 'Give'} the server's public address, such as "
                f"https://bench.example.com{', and restart' if given else ''}."
            )
        return url

    async def _fetch_keys(self, session: aiohttp.ClientSession, code: str) -> Registration:
        try:
            if code not in self._registrations:
                self._registrations[code] = await convert(session, self._settings.github_api_url, code)
        except GitHubError as error:
            step = "Reload this page to try again."
            if isinstance(error, NotFound):
                step = (
                    "Its code lasts an hour. Delete the unfinished App on GitHub, then open the console's link again."
                )
            raise _notice(web.HTTPBadGateway, "GitHub did not hand over the keys", f"{error}. {step}") from None
        return self._registrations[code]

    def _save(self, registration: Registration, public_url: str) -> Credentials:
        credentials = Credentials(
            app_id=registration.id,
            private_key=registration.pem,
            webhook_secret=registration.webhook_secret or SecretStr(secrets.token_hex(32)),
            public_url=public_url,
            client_id=registration.client_id,
            client_secret=registration.client_secret,
        )
        try:
            self._settings.save_credentials(credentials)
        except OSError as error:
            text = (
                f"Can't write {self._settings.credentials_file}: {error.strerror}. "
                "Mend that without stopping the server, which holds the only copy, then reload this page."
            )
            raise _notice(web.HTTPInternalServerError, "The keys are not saved yet", text) from None
        self._credentials.set_result(credentials)
        log.info(
            "The App is registered for %s, at %s. To start over, delete %s and restart.",
            *(registration.owner, public_url, self._settings.credentials_file),
            extra={"app_id": registration.id},
        )
        return credentials

    async def _send_secret(self, session: aiohttp.ClientSession, credentials: Credentials) -> None:
        """GitHub may register an App without a webhook secret. It must then be told ours."""
        app = App(
            session,
            app_id=credentials.app_id,
            private_key=credentials.private_key.get_secret_value(),
            api_url=self._settings.github_api_url,
            write_interval=0,
        )
        try:
            await app.call("PATCH", "/app/hook/config", {"secret": credentials.webhook_secret.get_secret_value()})
        except (GitHubError, RateLimited) as error:
            self._step_left = (
                f"The App is registered, but GitHub did not take its webhook secret ({error}). Copy webhook_secret "
                f"from {self._settings.credentials_file} into the App's settings. Until then, webhooks are refused."
            )
            log.warning("%s", self._step_left)


def _address_in_browser(request: web.Request, public_url: str) -> str:
    """This page's address in the browser. GitHub's code gives access to the keys, so it must go nowhere else."""
    # From the referrer, since a proxy may rewrite the host and the path.
    page = request.headers.get("Referer", "").partition("?")[0].removesuffix("/done")
    if re.fullmatch(r"https?://\S+/setup", page):
        return page
    return f"{public_url if request.url.host == URL(public_url).host else request.url.origin()}/setup"


def _organisation(typed: str) -> str:
    """Empty means a personal account."""
    try:
        return account(typed) if typed.strip() else ""
    except ValueError:
        raise InputError("Give the organisation's name as it is in its address on GitHub, such as my-team.") from None


def _notice(kind: type[web.HTTPException], title: str, text: str) -> web.HTTPException:
    html = render("setup_notice.html", title=title, text=text)
    return kind(text=html, content_type="text/html", headers=HEADERS)
