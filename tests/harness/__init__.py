"""The bench for end-to-end tests: the real bot between a fake GitHub and a fake Jenkins.

    async def test_a_known_flake_gets_a_comment(world):
        issue = world.repo.open_issue("test_resumes_after_reset is flaky")
        await world.start()
        job = world.job(pytest_log(), on=world.repo.open_pull())
        await world.settle()
        assert issue.bot_text.startswith(f"Same here: {job.html_url}")

Whatever happens before the first `start()` is history: the API shows it, but no webhook is sent.

Fixtures      world, database_url (SQLite, then PostgreSQL), postgres_url, postgres (stop, start), page (Playwright)
The bot       await world.start(**env) in this process, or world.spawn(**env) as a real one; None unsets a variable
              world.env and world.operator (the operator's file, as a dict) are read at each start
              bot.get(path), .post(path), .stop(), .url; a spawned one also has .kill(), .alive, .pid and .output
              await world.settle(), world.until(condition), world.cli("scan", ..., token=True)
People        world.repo (acme/widgets), world.github.add_repo(name, private=True), world.configure(toml)
              repo.open_issue, .open_pull(files, fork=True), .push(files, branch=), .label, .rename, .set_private
              issue.comment, .edit, .add_labels, .close(reason), .reopen, .lock, .delete, .transfer, .full = True
              pull.push, .merge, .enqueue; repo.installation.suspend, .uninstall, .remove(repo)
              by= says who: admin, maintainer, developer and triager have those roles, and others have none
CI            world.job(log, conclusion, on=pull | commit | branch | repo), job.rerun(log, "success")
              run = world.run(on, event=); run.job(log, name=), .upload(name, files), .finish(), .reruns
              world.build(log, on=, shape=), build.rebuilds; repo.add_check, .add_status
              `logs` builds pytest's output; `with world.ago(days=3):` dates things in the past
What it wrote world.opened, issue.bot_text, .bot_comments, .labels, .state, comment.reactions, world.github.writes
Trouble       server.fault("POST", "/comments$", 502, after=True), .latency and .received(method, pattern), where
              server is world.github, world.github.storage or world.jenkins; `Fault` lists the options
              world.github.webhooks.held(), .release(), .dropped(), .repeat(), .deliveries, .headers()
              world.github.tokens.clear(), repo.installation.quota.exhaust(seconds), job.log = None, .log_expired
              `pace.hurry(monkeypatch)` shortens an in-process bot's waits, and world.spawn_hurried() a real one's
              `stored.rows(url)` reads the bot's database
"""
