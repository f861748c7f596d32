"""What people do on GitHub that the App gets to hear of. Each method sends one webhook."""

from bot.demo.github.actions import Check, WorkflowRun
from bot.demo.github.app import Installation
from bot.demo.github.issues import Comment, Issue, Pull
from bot.demo.github.payloads import Json, accounts, actions, events, issues
from bot.demo.github.repository import Repository
from bot.demo.github.stamps import now
from bot.demo.github.webhooks import Delivery, Webhooks
from bot.demo.github.world import installation_of


class Stories(Webhooks):
    async def ping(self) -> Delivery:
        return await self.deliver("ping", {"zen": "Measure twice.", "hook_id": self.app.id})

    async def announce(self, run: WorkflowRun, action: str | None = None) -> Delivery:
        """Send `workflow_run`: `requested`, `in_progress` or `completed`, by default as the run now stands."""
        return await self.deliver("workflow_run", events.workflow_run(run, action))

    async def announce_push(self, repo: Repository, branch: str, *, before: str = events.NO_COMMIT) -> Delivery:
        return await self.deliver("push", events.push(repo, branch, before, "maintainer"))

    async def announce_pull(self, pull: Pull, action: str, *, before: str = events.NO_COMMIT) -> Delivery:
        """Send `pull_request`: `opened`, `closed`, or `synchronize` with the head it had `before`."""
        fields: Json = {"number": pull.number, "pull_request": issues.full_pull(pull)}
        if action == "synchronize":
            fields |= {"before": before, "after": pull.head_sha}
        return await self._tell("pull_request", action, pull.repo, pull.closed_by or pull.author, **fields)

    async def announce_issue(self, issue: Issue, action: str, user: str) -> Delivery:
        return await self._tell("issues", action, issue.repo, user, issue=issues.issue(issue))

    async def announce_comment(self, comment: Comment) -> Delivery:
        """Send `issue_comment`: `created`, or `edited` if it has been. GitHub does so for the App's own too."""
        fields: Json = {"issue": issues.issue(comment.issue), "comment": issues.comment(comment)}
        if comment.earlier_bodies:
            fields["changes"] = {"body": {"from": comment.earlier_bodies[-1]}}
        action = "edited" if comment.earlier_bodies else "created"
        return await self._tell("issue_comment", action, comment.issue.repo, comment.author, **fields)

    async def say(self, thread: Issue, user: str, text: str) -> Comment:
        comment = thread.comment(user, text)
        await self.announce_comment(comment)
        return comment

    async def close_issue(self, issue: Issue, user: str = "maintainer") -> Delivery:
        issue.close(user)
        return await self.announce_issue(issue, "closed", user)

    async def reopen_issue(self, issue: Issue, user: str = "maintainer") -> Delivery:
        issue.reopen()
        return await self.announce_issue(issue, "reopened", user)

    async def press(self, check: Check, identifier: str, user: str = "maintainer") -> Delivery:
        if identifier not in check.buttons:
            raise ValueError(f"The check shows no button {identifier!r}, only {check.buttons}")
        return await self._tell_of_check(check, "requested_action", user, requested_action={"identifier": identifier})

    async def rerequest(self, check: Check, user: str = "maintainer", *, suite: bool = False) -> Delivery:
        """Press GitHub's own "Re-run" on the check, or with `suite` "Re-run all checks"."""
        if not suite:
            return await self._tell_of_check(check, "rerequested", user)
        reset = actions.check_suite(check) | {"status": "queued", "conclusion": None}
        return await self._tell("check_suite", "rerequested", check.repo, user, check_suite=reset)

    async def install(self, repo: Repository, *others: Repository) -> Delivery:
        """Install the App on the repositories, or announce the installation that the first one was made with."""
        installation = repo.installation or self.create_installation(repo.owner)
        for chosen in (repo, *others):
            chosen.installation = installation
        return await self.deliver("installation", self._installation_event(installation, "created"))

    async def uninstall(self, repo: Repository) -> Delivery:
        """Remove the repository's whole installation."""
        installation = installation_of(repo)
        payload = self._installation_event(installation, "deleted")
        self.revoke_tokens(repo)
        for reached in self.reach(installation):
            reached.installation = None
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
        return await self.deliver("installation_repositories", events.reach_changed(repo, repo.installation, "added"))

    async def remove_repository(self, repo: Repository) -> Delivery:
        payload = events.reach_changed(repo, installation_of(repo), "removed")
        repo.installation = None
        return await self.deliver("installation_repositories", payload)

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

    async def delete_repository(self, repo: Repository) -> Delivery:
        del self.repositories[repo.id]
        return await self._tell("repository", "deleted", repo, "maintainer")

    async def _tell(self, event: str, action: str, repo: Repository, sender: str, **fields: object) -> Delivery:
        return await self.deliver(event, events.in_repository(repo, sender, action=action, **fields))

    async def _tell_of_check(self, check: Check, action: str, sender: str, **fields: object) -> Delivery:
        shown = actions.check_run(check) | {"check_suite": actions.check_suite(check)}
        return await self._tell("check_run", action, check.repo, sender, check_run=shown, **fields)

    def _installation_event(self, installation: Installation, action: str) -> Json:
        reached = [accounts.repository_entry(repo) for repo in self.reach(installation)]
        return events.in_installation(self, installation, action=action, repositories=reached)
