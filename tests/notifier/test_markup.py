"""What Zendesk shows of our comments, as its simulator works it out."""

from refundry.notifier.domain.markup import private_comment, public_comment
from refundry.notifier.domain.replies.compose import ComposedReply
from refundry.sandbox.simulators.zendesk import comments


def composed(body, article=""):
    return ComposedReply("Hello,", article, body, "Kind regards,\nJo", values=(), keys=())


def shown(comment):
    return comments.as_displayed(comments.sent_by_api(comment)["html_body"])


def test_a_reply_keeps_its_paragraphs_and_its_text_stays_text():
    sent = composed("A *big* <b>mug</b> & `a` _jug_:\n3. Third\n- 1 < 2\n\n# 4")
    comment = public_comment(sent)
    assert shown(comment) == str(sent)
    assert "&lt;b&gt;mug&lt;/b&gt; &amp; `a` _jug_:<br>3. Third<br>" in comment["html_body"]


def test_no_comment_holds_liquid():
    text = "{{ticket.id}} {% if x %} {{{y}}}"
    for comment in (public_comment(composed(text, article=text)), private_comment(text)):
        assert "{{" not in comment["html_body"]
        assert "{%" not in comment["html_body"]
        assert text in shown(comment).replace("\u2060", "")


def test_a_web_address_is_a_link_that_cannot_leave_its_attribute():
    markup = public_comment(composed('See https://post.example/?a=1&b=2"onclick="x.'))["html_body"]
    link = "https://post.example/?a=1&amp;b=2"
    assert f'See <a href="{link}">{link}</a>"onclick="x.' in markup


def test_a_help_article_keeps_its_markdown_but_no_html():
    article = "See [sizes](https://shop.example/sizes) <script>x</script>"
    markup = public_comment(composed("Thanks.", article))["html_body"]
    assert '<a href="https://shop.example/sizes">sizes</a> &lt;script&gt;' in markup


def test_a_note_has_bold_code_and_lists_and_all_else_is_escaped():
    assert private_comment("**Why**\n- `re_1_2` <i>\n- A & B\n\nEnd") == {
        "html_body": "<p><strong>Why</strong></p>\n"
        "<ul><li><code>re_1_2</code> &lt;i&gt;</li>\n<li>A &amp; B</li></ul>\n<p>End</p>",
        "public": False,
    }
