"""Whether people can sign in to the dashboard, and how to let them."""

import secrets

import aiohttp
from yarl import URL

from bot.github import GitHubError
from bot.github.manifest import CALLBACK
from bot.github.oauth import WRONG_CALLBACK, WRONG_CLIENT, WRONG_CODE, CodeRefused, UserFlow
from bot.server.doctor.diagnosis import Diagnosis
from bot.server.settings import Settings

SUBJECT = "Sign-in"


async def examine(session: aiohttp.ClientSession, settings: Settings, client_id: str | None, page: URL) -> Diagnosis:
    """`client_id` is the App's, if GitHub told it. `page` holds the App's settings there."""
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
        return Diagnosis("note", SUBJECT, f"It is off, so the dashboard doesn't show {hidden}.", "\n".join(steps))
    if client_id and client_id != settings.client_id:
        return Diagnosis("fault", SUBJECT, "The client ID is not this App's.", f"Set BENCHWARDEN_CLIENT_ID={client_id}")

    secret = settings.client_secret.get_secret_value()
    flow = UserFlow(settings.github_api_url, settings.public_url, settings.client_id, secret)
    try:
        # No route checks a secret, but GitHub's refusal of a made-up code says which part is wrong.
        await flow.trade(session, secrets.token_hex(10), secrets.token_urlsafe(48))
    except CodeRefused as error:
        if str(error) == WRONG_CLIENT:
            remedy = f"Generate one at {page}, and set BENCHWARDEN_CLIENT_ID and BENCHWARDEN_CLIENT_SECRET."
            return Diagnosis("fault", SUBJECT, "GitHub refuses the client secret.", remedy)
        if str(error) == WRONG_CALLBACK:
            return Diagnosis("fault", SUBJECT, f"The App lacks the callback URL {callback}", f"Add it at {page}")
        if str(error) != WRONG_CODE:
            return Diagnosis("fault", SUBJECT, f"GitHub answers {error}.", f"Look at the App's settings, at {page}")
    except GitHubError as error:
        return Diagnosis("fault", SUBJECT, str(error), "The server must reach GitHub's web host, as well as its API.")
    if settings.public_url.startswith("http:"):
        return Diagnosis("note", SUBJECT, "Its cookie travels unencrypted.", "Use an https public address.")
    return Diagnosis("ok", SUBJECT, f"GitHub takes the client secret. The App's callback URL must be {callback}")
