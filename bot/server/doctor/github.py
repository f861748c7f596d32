"""Whether the App on GitHub is registered as this server needs it, and whether people can sign in with it."""

import secrets
from collections.abc import AsyncIterator, Iterator, Mapping, Set
from typing import Any

import aiohttp
from yarl import URL

from bot.github import App, GitHubError, RateLimited
from bot.github.manifest import CALLBACK, OPTIONAL, PERMISSIONS, SUBSCRIBED, apps_page, why_unreachable
from bot.github.oauth import WRONG_CALLBACK, WRONG_CLIENT, WRONG_CODE, CodeRefused, UserFlow
from bot.model import InputError
from bot.model.words import some
from bot.server.doctor.diagnosis import Diagnosis
from bot.server.settings import Settings, is_local, tunnel_hint
from bot.server.wiring import open_app

LEVELS = ("read", "write", "admin")
UNCHECKED = Diagnosis("note", "GitHub", "Permissions, events and the webhook can't be checked until the key works.")
NOTICED_LATE = {"issues": "a closed issue", "push": "a pushed `pages: false`"}  # without that optional event
REMEDY_BY_STATUS = {
    400: "Something between GitHub and the server changes the request. Let it pass headers and body as they are.",
    401: "The secrets differ. Give the App the server's webhook secret, at {page}",
    404: "The webhook URL must lead to this server and end in /webhook. Mend it at {page}",
    405: "The webhook URL must lead to this server and end in /webhook. Mend it at {page}",
    413: "A proxy refuses large requests. Let it pass 25 MB.",
    503: "The server was not ready. See what its /readyz says.",
}
REMEDY_IF_UNREACHED = (
    "GitHub did not reach the server. Check that it runs, and its tunnel or proxy, DNS and certificate. "
    "If the address is mistyped, mend it at {page} and set BENCHWARDEN_PUBLIC_URL."
)


async def examine(settings: Settings) -> list[Diagnosis]:
    try:
        credentials = settings.credentials()
    except InputError as error:
        return [Diagnosis("fault", "Key", str(error)), UNCHECKED]
    if credentials is None:
        text = f"There are no credentials in the environment, nor in {settings.credentials_file}."
        return [Diagnosis("fault", "Key", text, "Run `benchwarden serve` and open the link that it prints."), UNCHECKED]
    async with open_app(settings, credentials) as app:
        try:
            registered = await app.call("GET", "/app")
        except (GitHubError, RateLimited) as error:
            return [_refused_key(error, settings), UNCHECKED]
        if not isinstance(registered, dict) or "permissions" not in registered:
            return [_refused_key(GitHubError("GET /app gave no App"), settings), UNCHECKED]
        return await _Checks(app, registered, settings.completed_by(credentials)).run()


def _refused_key(error: Exception, settings: Settings) -> Diagnosis:
    remedy = (
        f"Check the network, the App's id, and that BENCHWARDEN_GITHUB_API_URL ({settings.github_api_url}) is "
        "https://api.github.com or, for Enterprise Server, https://HOST/api/v3."
    )
    if isinstance(error, GitHubError) and error.status == 401:
        remedy = (
            "Check the App's id and this machine's clock. If both are right, generate a new key in the App's settings."
        )
    return Diagnosis("fault", "Key", str(error), remedy)


class _Checks:
    def __init__(self, app: App, registered: Mapping[str, Any], settings: Settings) -> None:
        self._app = app
        self._registered = registered
        self._settings = settings
        owner = registered.get("owner") or {}
        organisation = owner["login"] if owner.get("type") == "Organization" else ""
        self._page = apps_page(settings.github_api_url, organisation) / registered["slug"]

    async def run(self) -> list[Diagnosis]:
        diagnoses = [
            Diagnosis("ok", "Key", f"GitHub knows it as {self._registered['name']} (App {self._app.id})."),
            self._permissions(),
            self._events(),
        ]
        asked = {"Installations": self._installations(), "Webhook": self._webhook(), "Deliveries": self._deliveries()}
        for subject, check in asked.items():
            try:
                diagnoses += [diagnosis async for diagnosis in check]
            except (GitHubError, RateLimited) as error:
                remedy = f"Try again. If it stays, check that the webhook is active at {self._page}"
                diagnoses.append(Diagnosis("fault", subject, f"GitHub would not tell: {error}", remedy))
        client_id = self._registered.get("client_id")
        return [*diagnoses, await _sign_in(self._app.session, self._settings, client_id, self._page)]

    def _permissions(self) -> Diagnosis:
        granted, remedy = self._registered["permissions"], f"at {self._page}/permissions"
        if lacking := _lacking(granted):
            return Diagnosis("fault", "Permissions", f"The App lacks {', '.join(lacking)}.", f"Add that {remedy}")
        needed = {name: level for name, (level, _) in PERMISSIONS.items()}
        if spare := [f"{name}: {level}" for name, level in granted.items() if needed.get(name) != level]:
            return Diagnosis("note", "Permissions", f"The App doesn't need {', '.join(spare)}.", f"Lower that {remedy}")
        return Diagnosis("ok", "Permissions", "The App has what it needs, and no more.")

    def _events(self) -> Diagnosis:
        if lacking := [event for event in SUBSCRIBED if event not in self._registered["events"]]:
            text = f"The App doesn't hear {', '.join(lacking)}."
            return Diagnosis("fault", "Events", text, f"Subscribe at {self._page}/permissions")
        if lacking := [event for event in OPTIONAL if event not in self._registered["events"]]:
            late = " or ".join(NOTICED_LATE[each] for each in lacking)
            text = f"The App doesn't hear {', '.join(lacking)}, so {late} takes some minutes to count."
            return Diagnosis("note", "Events", text, f"Subscribe at {self._page}/permissions")
        return Diagnosis("ok", "Events", f"The App hears {', '.join(SUBSCRIBED + OPTIONAL)}.")

    async def _installations(self) -> AsyncIterator[Diagnosis]:
        installations = [each async for each in self._app.items("/app/installations")]
        troubles = [trouble for each in installations if (trouble := self._problem_of(each))]
        troubles += self._accounts([_account(each) for each in installations])
        for trouble in troubles:
            yield trouble
        if not installations:
            remedy = f"Install it at {self._registered['html_url']}/installations/new"
            yield Diagnosis("fault", "Installations", "The App is installed nowhere.", remedy)
        elif not troubles:
            yield Diagnosis("ok", "Installations", f"{len(installations)}, with nothing left to approve.")

    def _accounts(self, installed: list[str]) -> Iterator[Diagnosis]:
        listed, names = self._settings.accounts, {name.lower() for name in installed}
        if listed is None and len(names) > 1:  # GitHub doesn't say if an App is public; several accounts show it
            text = f"Anybody can install the App, and is served. So far: {_some(names)}."
            yield Diagnosis("note", "Accounts", text, "List yours in BENCHWARDEN_ACCOUNTS.")
        if listed and (ignored := names - listed):
            text = f"The App is installed for {_some(ignored)}, but ignores that."
            yield Diagnosis(
                "note" if names & listed else "fault", "Accounts", text, "Add yours to BENCHWARDEN_ACCOUNTS."
            )
        if listed and names and (unused := listed - names):
            text = f"BENCHWARDEN_ACCOUNTS lists {_some(unused)}, where the App is not installed."
            yield Diagnosis("note", "Accounts", text, "Mend a typo or a former name: anybody can take a free name.")

    def _problem_of(self, installation: Mapping[str, Any]) -> Diagnosis | None:
        account, page = _account(installation), installation["html_url"]
        if not self._settings.serves(account):
            return None
        if installation.get("suspended_at"):
            return Diagnosis("note", "Installations", f"The App is suspended for {account}.", f"Lift that at {page}")
        # A permission that the App itself lacks is reported above, and can't be approved yet.
        not_asked = _lacking(self._registered["permissions"])
        waiting = [each for each in _lacking(installation["permissions"]) if each not in not_asked]
        waiting += [
            each for each in SUBSCRIBED if each in set(self._registered["events"]) - set(installation["events"])
        ]
        if waiting:
            text = f"{account} has not yet approved {', '.join(waiting)}."
            return Diagnosis("fault", "Installations", text, f"An owner accepts the request at {page}")
        return None

    async def _webhook(self) -> AsyncIterator[Diagnosis]:
        hook = await self._app.call("GET", "/app/hook/config")
        for diagnosis in judge_hook(hook, self._settings.public_url, self._page):
            yield diagnosis
        if not self._settings.public_url:
            yield Diagnosis("note", "Pages", "Comments will link to no report page.", "Set BENCHWARDEN_PUBLIC_URL.")

    async def _deliveries(self) -> AsyncIterator[Diagnosis]:
        recent = [  # newest first
            each
            async for each in self._app.items("/app/hook/deliveries", pages=1)
            if (each["event"], each["status_code"]) != ("ping", 503)  # GitHub pings before it hands over the keys
        ]
        arrived = {each["guid"] for each in recent if 200 <= each["status_code"] < 300}
        failed = [each for each in recent if each["guid"] not in arrived]
        if not recent:
            yield Diagnosis("note", "Deliveries", "GitHub has sent nothing lately.", "Run a workflow, then ask again.")
        elif not failed:
            yield Diagnosis("ok", "Deliveries", f"All of the last {len(arrived)} arrived.")
        else:
            last, still = failed[0], failed[0] is recent[0]
            text = (
                f"{len(failed)} of the last {len(recent)} failed, most recently at {last['delivered_at']} "
                f"({last['status']}). {'That is the newest.' if still else 'Later ones arrived.'}"
            )
            cause = REMEDY_BY_STATUS.get(last["status_code"], REMEDY_IF_UNREACHED).format(page=self._page)
            yield Diagnosis("fault" if still else "note", "Deliveries", text, cause)


def judge_hook(hook: Mapping[str, Any], public_url: str | None, page: URL) -> Iterator[Diagnosis]:
    """`page` is the address of the App's settings on GitHub."""
    url, remedy = hook.get("url") or "", f"at {page}"
    expected = f"{public_url or 'https://HOST'}/webhook"
    if public_url and not is_local(public_url) and (flaw := why_unreachable(public_url, page)):
        mend = f"Set BENCHWARDEN_PUBLIC_URL to the right address. Then check the webhook and callback URLs {remedy}"
        yield Diagnosis("fault", "Webhook", f"GitHub can't reach {public_url}, as {flaw}.", mend)
    elif not url.endswith("/webhook") or (public_url and url != expected):
        text = f"GitHub sends to {url or 'no address'}, not to {expected}."
        yield Diagnosis("fault", "Webhook", text, f"Change the webhook URL {remedy}, or set BENCHWARDEN_PUBLIC_URL.")
    elif is_local(url) and not is_local(str(page)):  # a GitHub on this machine could reach it
        hint = f"{tunnel_hint(URL(url).port)}\nGive its address {remedy}"
        yield Diagnosis("fault", "Webhook", f"GitHub can't reach {url}.", hint)
    elif flaw := why_unreachable(url.removesuffix("/webhook"), page):
        yield Diagnosis("fault", "Webhook", f"GitHub can't reach {url}, as {flaw}.", f"Change the webhook URL {remedy}")
    elif url.startswith("http:") or str(hook.get("insecure_ssl")) == "1":
        text = f"GitHub sends to {url} without a verified certificate."
        yield Diagnosis("note", "Webhook", text, f"Use https and turn on SSL verification {remedy}")
    else:
        yield Diagnosis("ok", "Webhook", f"GitHub sends to {url}.")
    if not hook.get("secret"):
        text = "The App has no webhook secret, so the server refuses every delivery."
        yield Diagnosis("fault", "Webhook", text, f"Give it the server's {remedy}")


def _account(installation: Mapping[str, Any]) -> str:
    return str((installation.get("account") or {}).get("login", f"Installation {installation['id']}"))


def _some(names: Set[str]) -> str:
    return some(sorted(names), 10)


def _lacking(granted: Mapping[str, str]) -> list[str]:
    return [
        f"{name}: {level}"
        for name, (level, _) in PERMISSIONS.items()
        if granted.get(name) not in LEVELS[LEVELS.index(level) :]
    ]


async def _sign_in(session: aiohttp.ClientSession, settings: Settings, client_id: str | None, page: URL) -> Diagnosis:
    """`client_id` is the one that GitHub gave for the App, if any. `page` is the address of the App's settings."""
    callback = f"{settings.public_url or 'https://HOST'}{CALLBACK}"
    if not (settings.public_url and settings.client_id and settings.client_secret):
        hidden = "private repositories" if settings.shows_public else "any repository"
        steps = [f"At {page}, add the callback URL {callback}"]
        if not settings.client_secret:
            steps[0] += " and generate a client secret."
            steps.append(f"Set BENCHWARDEN_CLIENT_ID={client_id or 'its client ID'} and BENCHWARDEN_CLIENT_SECRET.")
        if not settings.public_url:
            steps.append("Set BENCHWARDEN_PUBLIC_URL.")
        steps.append("Then restart the server and its workers.")
        return Diagnosis("note", "Sign-in", f"It is off, so the dashboard doesn't show {hidden}.", "\n".join(steps))
    if client_id and client_id != settings.client_id:
        return Diagnosis(
            "fault", "Sign-in", "The client ID is not this App's.", f"Set BENCHWARDEN_CLIENT_ID={client_id}"
        )

    secret = settings.client_secret.get_secret_value()
    flow = UserFlow(settings.github_api_url, settings.public_url, settings.client_id, secret)
    try:
        # No route checks a secret, but GitHub's refusal of a made-up code says which part is wrong.
        await flow.trade(session, secrets.token_hex(10), secrets.token_urlsafe(48))
    except CodeRefused as error:
        if str(error) == WRONG_CLIENT:
            remedy = f"Generate one at {page}, and set BENCHWARDEN_CLIENT_ID and BENCHWARDEN_CLIENT_SECRET."
            return Diagnosis("fault", "Sign-in", "GitHub refuses the client secret.", remedy)
        if str(error) == WRONG_CALLBACK:
            return Diagnosis("fault", "Sign-in", f"The App lacks the callback URL {callback}", f"Add it at {page}")
        if str(error) != WRONG_CODE:
            return Diagnosis("fault", "Sign-in", f"GitHub answers {error}.", f"Look at the App's settings, at {page}")
    except GitHubError as error:
        return Diagnosis("fault", "Sign-in", str(error), "The server must reach GitHub's web host, as well as its API.")
    if settings.public_url.startswith("http:"):
        return Diagnosis("note", "Sign-in", "Its cookie travels unencrypted.", "Use an https public address.")
    return Diagnosis("ok", "Sign-in", f"GitHub takes the client secret. The App's callback URL must be {callback}")
