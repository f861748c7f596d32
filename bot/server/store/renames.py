"""Stored records keep the name that a workflow had when it ran. They are given its new name when they are read."""

from collections.abc import Mapping, Sequence

from pydantic import Field

from bot.server.store.records import Acceptance, Batch, Record


class Renames(Record):
    workflows: dict[str, str] = Field(default={})  # from each old name to today's

    def suite(self, suite: str) -> str:
        workflow, slash, artifact = suite.partition("/")
        return self.workflows.get(workflow, workflow) + slash + artifact

    def batches(self, measured: Mapping[str, Sequence[Batch]]) -> dict[str, list[Batch]]:
        return {commit: list(map(self._batch, batches)) for commit, batches in measured.items()}

    def _batch(self, batch: Batch) -> Batch:
        if batch.workflow not in self.workflows:
            return batch
        uploads = [upload.model_copy(update={"suite": self.suite(upload.suite)}) for upload in batch.uploads]
        return batch.model_copy(update={"workflow": self.workflows[batch.workflow], "uploads": uploads})

    def acceptance(self, acceptance: Acceptance) -> Acceptance:
        """It holds under both names, since a pull request's run may still have the old one."""
        renamed = [each.model_copy(update={"suite": self.suite(each.suite)}) for each in acceptance.findings]
        findings = {each.identity: each for each in (*acceptance.findings, *renamed)}
        return acceptance.model_copy(update={"findings": list(findings.values())})
