"""What people do on GitHub, beyond what the demo shows. Each `async` method sends one webhook."""

from bot.demo.github import Check, Delivery, Pull, Repository
from bot.demo.github.git import BareRepository, installation_of
from bot.demo.github.issues import Issue
from bot.demo.github.payloads import Json, actions, events, issues
from bot.demo.github.site import now
from bot.demo.github.webhooks import Webhooks
from tests.stand_in import payloads


class Events(Webhooks):
    async def ping(self) -> Delivery:
        return await self.deliver("ping", {"zen": "Measure twice.", "hook_id": self.app.id})

    async def announce_push(self, repo: Repository, branch: str, *, before: str = payloads.NO_COMMIT) -> Delivery:
        return await self.deliver("push", payloads.push(repo, branch, before, "maintainer"))

    async def announce_pull(self, pull: Pull, action: str, *, before: str = payloads.NO_COMMIT) -> Delivery:
        """Send `pull_request`: `opened`, `closed`, or `synchronize` with the head it had `before`."""
        fields: Json = {"number": pull.number, "pull_request": issues.full_pull(pull)}
        if action == "synchronize":
            fields |= {"before": before, "after": pull.head_sha}
        return await self._tell("pull_request", action, pull.repo, pull.closed_by or pull.author, **fields)

    async def announce_issue(self, issue: Issue) -> Delivery:
        """Send `issues`: `closed` or `reopened`, as it now stands."""
        action = "reopened" if issue.state == "open" else "closed"
        return await self._tell(
            "issues", action, issue.repo, issue.closed_by or "maintainer", issue=issues.issue(issue)
        )

    async def press(self, check: Check, identifier: str, user: str = "maintainer") -> Delivery:
        if identifier not in check.buttons:
            raise ValueError(f"The check shows no button {identifier!r}, only {check.buttons}")
        return await self._tell_of_check(check, "requested_action", user, requested_action={"identifier": identifier})

    async def rerequest(self, check: Check, user: str = "maintainer", *, suite: bool = False) -> Delivery:
        """Press GitHub's own "Re-run" on the check, or with `suite` "Re-run all checks"."""
        if not suite:
            return await self._tell_of_check(check, "rerequested", user)
        reset = payloads.check_suite(self.repositories[check.repo.id], check) | {"status": "queued", "conclusion": None}
        return await self._tell("check_suite", "rerequested", check.repo, user, check_suite=reset)

    def revoke_tokens(self, repo: Repository) -> None:
        self.tokens = {
            text: token for text, token in self.tokens.items() if token.installation is not repo.installation
        }

    async def uninstall(self, repo: Repository) -> Delivery:
        """Remove the repository's whole installation."""
        installation = installation_of(repo)
        payload = self._installation_event(installation, "deleted")
        self.revoke_tokens(repo)
        for each in self.repositories_of(installation):
            each.installation = None
        del self.installations[installation.id]
        return await self.deliver("installation", payload)

    async def suspend(self, repo: Repository) -> Delivery:
        installation = installation_of(repo)
        installation.suspended_at = now()
        return await self.deliver("installation", self._installation_event(installation, "suspend"))

    async def unsuspend(self, repo: Repository) -> Delivery:
        installation = installation_of(repo)
        installation.suspended_at = None
        return await self.deliver("installation", self._installation_event(installation, "unsuspend"))

    async def add_repository(self, repo: Repository, *, beside: Repository) -> Delivery:
        """Add the repository to the installation that another one has."""
        repo.installation = installation_of(beside)
        return await self.deliver(
            "installation_repositories", payloads.repositories_changed(repo, repo.installation, "added")
        )

    async def remove_repository(self, repo: Repository) -> Delivery:
        payload = payloads.repositories_changed(repo, installation_of(repo), "removed")
        repo.installation = None
        return await self.deliver("installation_repositories", payload)

    async def narrow_installation(self, *, without: Repository) -> Delivery:
        """Go from all repositories to selected ones. GitHub doesn't say which were left out."""
        payload = payloads.repositories_changed(without, installation_of(without), "removed")
        without.installation = None
        return await self.deliver("installation_repositories", payload | {"repositories_removed": []})

    async def rename(self, repo: Repository, name: str) -> Delivery:
        changes = {"repository": {"name": {"from": repo.name}}}
        repo.rename(name)
        return await self._tell("repository", "renamed", repo, "maintainer", changes=changes)

    async def rename_default_branch(self, repo: Repository, name: str) -> Delivery:
        changes = {"default_branch": {"from": repo.default_branch}}
        repo.rename_default_branch(name)
        return await self._tell("repository", "edited", repo, "maintainer", changes=changes)

    async def make_private(self, repo: Repository) -> Delivery:
        repo.private = True
        return await self._tell("repository", "privatized", repo, "maintainer")

    async def make_public(self, repo: Repository) -> Delivery:
        repo.private = False
        return await self._tell("repository", "publicized", repo, "maintainer")

    def transfer(self, repo: Repository, owner: str) -> list[tuple[str, Json]]:
        """To an account that has the App. Returns the old and the new installation's webhooks, to send in any order."""
        removed = payloads.repositories_changed(repo, installation_of(repo), "removed")
        repo.former_names.append(repo.full_name)
        repo.owner, repo.installation = owner, self.create_installation(owner)
        added = payloads.repositories_changed(repo, repo.installation, "added")
        return [("installation_repositories", removed), ("installation_repositories", added)]

    async def delete_repository(self, repo: Repository) -> Delivery:
        repo.deleted = True
        self.repositories.pop(repo.id, None)
        return await self._tell("repository", "deleted", repo, "maintainer")

    async def _tell(self, event: str, action: str, repo: BareRepository, sender: str, **fields: object) -> Delivery:
        return await self.deliver(event, events.in_repository(repo, sender, action=action, **fields))

    async def _tell_of_check(self, check: Check, action: str, sender: str, **fields: object) -> Delivery:
        repo = self.repositories[check.repo.id]
        shown = actions.check_run(repo, check) | {"check_suite": payloads.check_suite(repo, check)}
        return await self._tell("check_run", action, check.repo, sender, check_run=shown, **fields)
