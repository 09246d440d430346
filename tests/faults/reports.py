import re


def reports(issue, job):
    """How often the bot's visible words in this thread link to the job."""
    visible = re.sub(r"<!--.*?-->", "", issue.bot_text, flags=re.DOTALL)
    return len(re.findall(re.escape(job.html_url) + r"\b", visible))
