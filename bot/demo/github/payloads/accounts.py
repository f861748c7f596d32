"""Users, the App, installations and repositories."""

import zlib

from bot.demo.github.app import Installation
from bot.demo.github.payloads import Json, identity, links
from bot.demo.github.repository import Repository
from bot.demo.github.stamps import iso
from bot.demo.github.world import World

_USER_LINKS = "avatar events followers following gists organizations received_events repos starred subscriptions"
_REPOSITORY_LINKS = """
    archive assignees blobs branches clone collaborators comments commits compare contents contributors deployments
    downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
    languages merges milestones notifications pulls releases ssh stargazers statuses subscribers subscription svn tags
    teams trees
"""
_REPOSITORY_COUNTS = """
    forks forks_count network_count open_issues open_issues_count size stargazers_count subscribers_count watchers
    watchers_count
"""
_REPOSITORY_FLAGS = "archived disabled has_discussions has_downloads has_pages has_projects has_wiki"


def api_url(repo: Repository) -> str:
    return f"{repo.world.api_url}/repos/{repo.full_name}"


def html_url(repo: Repository) -> str:
    return f"{repo.world.web_url}/{repo.full_name}"


def user(world: World, login: str) -> Json:
    url = f"{world.api_url}/users/{login}"
    return {
        **identity("U", zlib.crc32(login.encode())),
        **links(url, _USER_LINKS),
        "login": login,
        "type": "Bot" if login.endswith("[bot]") else "User",
        "url": url,
        "html_url": f"{world.web_url}/{login}",
        "gravatar_id": "",
        "site_admin": False,
    }


def app(world: World, app_id: int | None = None) -> Json:
    """Our App, or under another id someone else's."""
    ours = app_id in (None, world.app.id)
    slug = world.app.slug if ours else "another-app"
    return {
        **identity("A", app_id or world.app.id),
        "slug": slug,
        "name": world.app.name if ours else "Another App",
        "client_id": world.app.client_id if ours else "Iv23another",
        "description": None,
        "owner": user(world, "operator"),
        "external_url": world.web_url,
        "html_url": f"{world.web_url}/apps/{slug}",
        "permissions": dict(world.app.permissions),
        "events": list(world.app.events),
        "created_at": iso(world.app.created_at),
        "updated_at": iso(world.app.created_at),
    }


def installation(world: World, installed: Installation) -> Json:
    account = user(world, installed.account)
    return {
        "id": installed.id,
        "account": account,
        "target_id": account["id"],
        "target_type": account["type"],
        "app_id": world.app.id,
        "app_slug": world.app.slug,
        "permissions": dict(installed.permissions),
        "events": list(world.app.events),
        "repository_selection": "selected",
        "single_file_name": None,
        "access_tokens_url": f"{world.api_url}/app/installations/{installed.id}/access_tokens",
        "repositories_url": f"{world.api_url}/installation/repositories",
        "html_url": f"{world.web_url}/settings/installations/{installed.id}",
        "created_at": iso(installed.created_at),
        "updated_at": iso(installed.created_at),
        "suspended_at": iso(installed.suspended_at),
        "suspended_by": account if installed.suspended_at else None,
    }


def repository_entry(repo: Repository) -> Json:
    """All that installation events tell of a repository."""
    return {**identity("R", repo.id), "name": repo.name, "full_name": repo.full_name, "private": repo.private}


def minimal_repository(repo: Repository) -> Json:
    """As inside a workflow run, where the default branch is left out."""
    return {
        **repository_entry(repo),
        **links(api_url(repo), _REPOSITORY_LINKS),
        "owner": user(repo.world, repo.owner),
        "description": None,
        "fork": repo.parent is not None,
        "url": api_url(repo),
        "html_url": html_url(repo),
    }


def repository(repo: Repository) -> Json:
    return {
        **minimal_repository(repo),
        **dict.fromkeys(_REPOSITORY_COUNTS.split(), 0),
        **dict.fromkeys(_REPOSITORY_FLAGS.split(), False),
        **dict.fromkeys(["homepage", "language", "license", "mirror_url"]),
        **dict.fromkeys(["created_at", "updated_at", "pushed_at"], iso(repo.created_at)),
        "default_branch": repo.default_branch,
        "has_issues": repo.has_issues,
        "visibility": "private" if repo.private else "public",
        "topics": [],
    }
