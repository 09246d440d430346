"""Issues and their comments."""

from dataclasses import dataclass

from tests.fakes.github.clock import timestamp
from tests.fakes.github.shapes import account, fill, identity, links

REACTIONS = ["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"]


@dataclass(eq=False)
class Reaction:
    github: object
    author: str
    content: str

    def __post_init__(self):
        self.id, self.created_at = self.github.next_id(), self.github.clock.now()

    def json(self):
        user, created_at = account(self.github, self.author), timestamp(self.created_at)
        return identity("RE", self.id) | {"user": user, "content": self.content, "created_at": created_at}


class Post:
    """The base of issues and comments."""

    def __init__(self, repo, body, author):
        self.repo, self.body, self.author = repo, body, author
        self.github, self.id = repo.github, repo.github.next_id()
        self.created_at = self.updated_at = repo.github.clock.now()
        self.reacted = {}  # (login, content) to the reaction
        self.through_api = False

    @property
    def by_bot(self):
        """Whether the bot wrote this. What a test writes as github-actions[bot] stands for another workflow's text."""
        github = self.github
        return self.author == github.app.login or (self.author == github.actions_app.login and self.through_api)

    @property
    def reactions(self):
        return [content for _, content in self.reacted]

    def react(self, content, by="maintainer"):
        return self.reacted.setdefault((by, content), Reaction(self.github, by, content))

    def touch(self):
        self.updated_at = self.github.clock.now()

    def json(self):
        counts = {content: self.reactions.count(content) for content in REACTIONS}
        return {
            **identity(type(self).__name__, self.id),
            "url": self.url,
            "html_url": self.html_url,
            "body": self.body or None,
            "user": account(self.github, self.author),
            "author_association": self.repo.association(self.author),
            "created_at": timestamp(self.created_at),
            "updated_at": timestamp(self.updated_at),
            "performed_via_github_app": None,
            "reactions": {"url": f"{self.url}/reactions", "total_count": len(self.reacted), **counts},
        }


class Comment(Post):
    def __init__(self, issue, body, author):
        super().__init__(issue.repo, body, author)
        self.issue = issue

    def __repr__(self):
        return f"<comment by {self.author} on #{self.issue.number}: {self.body!r}>"

    @property
    def url(self):
        return f"{self.repo.url}/issues/comments/{self.id}"

    @property
    def html_url(self):
        return f"{self.issue.html_url}#issuecomment-{self.id}"

    def edit(self, body, by=None):
        changes, self.body = {"body": {"from": self.body}}, body
        self.touch()
        self.announce("edited", by or self.author, changes=changes)

    def delete(self, by="maintainer"):
        self.issue.comments.remove(self)
        self.announce("deleted", by)

    def announce(self, action, by, **fields):
        self.issue.touch()
        self.repo.announce("issue_comment", by, action=action, issue=self.issue.json(), comment=self.json(), **fields)

    def json(self):
        return super().json() | {"issue_url": self.issue.url}


class Issue(Post):
    def __init__(self, repo, title, body, author):
        super().__init__(repo, body, author)
        self.number, self.title = next(repo.numbers), title
        self.applied_labels, self.assignees, self.comments = [], [], []
        self.state, self.state_reason, self.closed_at, self.closed_by = "open", None, None, None
        self.locked = self.deleted = False
        self.full = False  # stands for a thread that has reached 2,500 comments
        self.moved_to = self.duplicate_of = None
        self.events = []

    def __repr__(self):
        return f"<#{self.number} {self.title!r}, {self.state}, by {self.author}>"

    @property
    def url(self):
        return f"{self.repo.url}/issues/{self.number}"

    @property
    def html_url(self):
        return f"{self.repo.html_url}/issues/{self.number}"

    @property
    def labels(self):
        return [label.name for label in self.applied_labels]

    @property
    def bot_comments(self):
        return [comment for comment in self.comments if comment.by_bot]

    @property
    def bot_text(self):
        """All that the bot wrote in this thread, the body of its own issue included."""
        return "\n\n".join(post.body for post in [self, *self.comments] if post.by_bot)

    def publish(self, labels=(), assignees=()):
        self.repo.issues[self.number] = self
        self.applied_labels = list(dict.fromkeys(self.repo.label(name, by=self.author) for name in labels))
        self.assignees = [login for login in assignees if login in self.repo.roles]
        self.announce("opened", self.author)
        for label in self.applied_labels:
            self.announce("labeled", self.author, label=label.json())
        return self

    def comment(self, body, by="maintainer"):
        self.comments.append(comment := Comment(self, body, by))
        comment.announce("created", by)
        return comment

    def edit(self, *, title=None, body=None, by=None):
        changes = {}
        for name, value in [("title", title), ("body", body)]:
            if value not in (None, getattr(self, name)):
                changes[name] = {"from": getattr(self, name)}
                setattr(self, name, value)
        if changes:
            self.announce("edited", by or self.author, changes=changes)

    def add_labels(self, *names, by="maintainer"):
        for name in names:
            if (label := self.repo.label(name, by=by)) not in self.applied_labels:
                self.applied_labels.append(label)
                self.announce("labeled", by, label=label.json())

    def remove_label(self, name, by="maintainer"):
        self.applied_labels.remove(label := self.repo.find_label(name))
        self.announce("unlabeled", by, label=label.json())

    def assign(self, *logins, by="maintainer"):
        """Assign these people. As on GitHub, those who have no role in the repository are left out in silence."""
        for login in logins:
            if login in self.repo.roles and login not in self.assignees:
                self.assignees.append(login)
                self.announce("assigned", by, assignee=account(self.github, login))

    def close(self, reason="completed", by="maintainer"):
        self.state, self.state_reason, self.closed_at, self.closed_by = "closed", reason, self.github.clock.tick(), by
        self.announce("closed", by)

    def reopen(self, by="maintainer"):
        self.state, self.state_reason, self.closed_at, self.closed_by = "open", "reopened", None, None
        self.announce("reopened", by)

    def lock(self, locked=True, by="maintainer"):
        self.locked = locked
        self.announce("locked" if locked else "unlocked", by)

    def delete(self, by="admin"):
        self.deleted = True
        self.announce("deleted", by)

    def transfer(self, repo, by="maintainer"):
        self.moved_to = moved = repo.open_issue(self.title, self.body, by=self.author)
        moved.comments = [Comment(moved, comment.body, comment.author) for comment in self.comments]
        self.announce("transferred", by, changes={"new_issue": moved.json(), "new_repository": repo.json()})
        return moved

    def announce(self, action, by, **fields):
        self.touch()
        if action not in ("opened", "edited"):
            event = {"event": action, "actor": account(self.github, by), "created_at": timestamp(self.updated_at)}
            event |= {**identity("IE", self.github.next_id()), "url": self.url, **fill("commit_id commit_url", None)}
            self.events.append(event | ({"label": fields["label"]} if "label" in fields else {}))
        self.repo.announce("issues", by, action=action, issue=self.json(), **fields)

    def rest_json(self):
        """The issue as the REST API shows it.

        Webhooks do not say who closed an issue, except as the sender of that event.
        """
        return self.json() | {"closed_by": account(self.github, self.closed_by)}

    def json(self):
        assignees = [account(self.github, login) for login in self.assignees]
        return {
            **super().json(),
            **links(self.url, "labels comments events"),
            **fill("milestone active_lock_reason", None),
            "repository_url": self.repo.url,
            "number": self.number,
            "title": self.title,
            "state": self.state,
            "state_reason": self.state_reason,
            "closed_at": timestamp(self.closed_at),
            "locked": self.locked,
            "labels": [label.json() for label in self.applied_labels],
            "assignee": assignees[0] if assignees else None,
            "assignees": assignees,
            "comments": len(self.comments),
        }
