"""A repository's labels."""

from urllib.parse import quote

from tests.fakes.github.shapes import fill, identity


class Label:
    def __init__(self, repo, name, color, description):
        self.repo, self.name, self.color, self.description = repo, name, color, description
        self.id = repo.github.next_id()

    def rename(self, name, by="maintainer"):
        changes, self.name = {"name": {"from": self.name}}, name
        self.repo.announce("label", by, action="edited", label=self.json(), changes=changes)

    def delete(self, by="maintainer"):
        self.repo.labels.remove(self)
        for issue in self.repo.issues.values():
            issue.applied_labels = [label for label in issue.applied_labels if label is not self]
        self.repo.announce("label", by, action="deleted", label=self.json())

    def json(self):
        return {
            **identity("LA", self.id),
            **fill("archived_at archived_by", None),
            "url": f"{self.repo.url}/labels/{quote(self.name, safe='')}",
            "name": self.name,
            "color": self.color,
            "description": self.description,
            "default": False,
        }
