"""Users, the App, installations and repositories."""

import zlib

from bot.demo.github.git import BareRepository
from bot.demo.github.payloads import Json, identity, links
from bot.demo.github.site import Installation, Site, iso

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


def api_url(repo: BareRepository) -> str:
    return f"{repo.site.api_url}/repos/{repo.full_name}"


def html_url(repo: BareRepository) -> str:
    return f"{repo.site.web_url}/{repo.full_name}"


def user(site: Site, login: str) -> Json:
    url = f"{site.api_url}/users/{login}"
    return {
        **identity("U", zlib.crc32(login.encode())),
        **links(url, _USER_LINKS),
        "login": login,
        "type": "Bot" if login.endswith("[bot]") else "User",
        "url": url,
        "html_url": f"{site.web_url}/{login}",
        "gravatar_id": "",
        "site_admin": False,
    }


def app(site: Site, app_id: int | None = None) -> Json:
    """Our App, or under another id someone else's."""
    ours = app_id in (None, site.app.id)
    slug = site.app.slug if ours else "another-app"
    return {
        **identity("A", app_id or site.app.id),
        "slug": slug,
        "name": site.app.name if ours else "Another App",
        "client_id": site.app.client_id if ours else "Iv23another",
        "description": None,
        "owner": user(site, site.app.owner),
        "external_url": site.web_url,
        "html_url": f"{site.web_url}/apps/{slug}",
        "permissions": dict(site.app.permissions),
        "events": list(site.app.events),
        "created_at": iso(site.app.created_at),
        "updated_at": iso(site.app.created_at),
    }


def installation(site: Site, installed: Installation) -> Json:
    account = user(site, installed.account)
    return {
        "id": installed.id,
        "account": account,
        "target_id": account["id"],
        "target_type": account["type"],
        "app_id": site.app.id,
        "app_slug": site.app.slug,
        "permissions": dict(installed.permissions),
        "events": list(site.app.events),
        "repository_selection": "selected",
        "single_file_name": None,
        "access_tokens_url": f"{site.api_url}/app/installations/{installed.id}/access_tokens",
        "repositories_url": f"{site.api_url}/installation/repositories",
        "html_url": f"{site.web_url}/settings/installations/{installed.id}",
        "created_at": iso(installed.created_at),
        "updated_at": iso(installed.created_at),
        "suspended_at": iso(installed.suspended_at),
        "suspended_by": account if installed.suspended_at else None,
    }


def repository_entry(repo: BareRepository) -> Json:
    """All that installation events tell of a repository."""
    return {**identity("R", repo.id), "name": repo.name, "full_name": repo.full_name, "private": repo.private}


def minimal_repository(repo: BareRepository) -> Json:
    """As inside a workflow run, where the default branch is left out."""
    return {
        **repository_entry(repo),
        **links(api_url(repo), _REPOSITORY_LINKS),
        "owner": user(repo.site, repo.owner),
        "description": None,
        "fork": repo.is_fork,
        "url": api_url(repo),
        "html_url": html_url(repo),
    }


def repository(repo: BareRepository) -> Json:
    return {
        **minimal_repository(repo),
        **dict.fromkeys(_REPOSITORY_COUNTS.split(), 0),
        **dict.fromkeys(_REPOSITORY_FLAGS.split(), False),
        **dict.fromkeys(["homepage", "language", "license", "mirror_url"]),
        **dict.fromkeys(["created_at", "updated_at"], iso(repo.created_at)),
        "pushed_at": iso(next(reversed(repo.commits.values())).date),
        "default_branch": repo.default_branch,
        "has_issues": repo.has_issues,
        "visibility": "private" if repo.private else "public",
        "topics": [],
    }
