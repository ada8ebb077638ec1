"""Takes a model's final answer out of the reasoning and the markers that a server left around it."""

from __future__ import annotations

import re

_THINKING = r"(?:\w+:)?(?:think|thinking|thoughts?|reasoning|reflection|analysis|scratchpad)"
_OPENS = re.compile(
    rf"(?i)<\|?{_THINKING}\|?>|◁think▷|\[think\]|<\|(?:begin_of_thought|start_thinking)\|>"
    r"|<\|channel\|?>(?:analysis|commentary|thought)"
)
_CLOSES = re.compile(
    rf"(?i)<\|?/{_THINKING}\|?>|◁/think▷|\[/think\]|<\|(?:end_of_thought|end_thinking)\|>|<channel\|>"
    r"|<\|channel\|>final(?:[^\n]{0,40}?<\|message\|>)?|assistantfinal|\[BEGIN FINAL RESPONSE\]|Here is my response:"
)
_FRAMES = [
    (r"<(?:final_?)?answer>", r"</(?:final_?)?answer>"),
    (r"<\|begin_of_solution\|>", r"<\|end_of_solution\|>"),
    (r"<(?:response|output|final)>", r"</(?:response|output|final)>"),
    (r"<\|begin_of_box\|>", r"<\|end_of_box\|>"),
]
_LATEX_BOX = re.compile(r"(?:\$\$?|\\[\[(])?\s?\\boxed\{(?:\\\w+\{([^{}]*)\}|([^{}]*))\}\s?(?:\$\$?|\\[\])])?")
_TOKEN = re.compile(r"<[|｜][\w▁/]{1,40}[|｜]>|</s>|<(?:end_of_turn|eos)>|\[END FINAL RESPONSE\]")
_FENCED = re.compile(r"(?s)```(?:\w*\n)?((?:(?!```).)*)```")
_WHOLE_ANSWER = re.compile(r"""(?im)^\W*animal\W*:|\{\s*["']\w+["']\s*:""")
_FIELD_BEFORE = re.compile(r"""(?i)^\W*animal\W*:|["']\s*:\s*["']?$""")


def final_answer(reply: str) -> str:
    """Returns what a reply gives as its answer. It is empty if the model never stopped thinking.

    A reply with no wrapping comes back unchanged.
    """
    text = _LATEX_BOX.sub(r"<|begin_of_box|>\1\2<|end_of_box|>", _without_thinking(reply))
    for opening, closing in _FRAMES:
        text = _framed(text, opening, closing)
    text = _TOKEN.sub("", text)
    if fenced := _FENCED.fullmatch(text.strip()):
        text = fenced[1]
    return reply if text == reply else text.strip()


def _without_thinking(reply: str) -> str:
    """Returns the text outside the thinking. A chat template may hold the opening tag, so that can be missing."""
    *closed, last = (_OPENS.split(piece, maxsplit=1) for piece in _CLOSES.split(reply))
    outside: list[str] = []
    has_closed = False
    for before, *thought in closed:
        if thought or (has_closed and not last[0].strip()):
            outside.append(before)
        else:
            outside.clear()
        has_closed = True
    return "\n".join([*outside, last[0]])


def _framed(text: str, opening: str, closing: str) -> str:
    """Returns what a frame marks as the answer. Frames that differ are several answers, which the parser refuses."""
    before, *rest = re.split(f"(?i){opening}", text)
    marked = [re.split(f"(?i){closing}", piece, maxsplit=1)[0].strip() for piece in rest]
    is_in_a_field = _FIELD_BEFORE.search(before.rpartition("\n")[2][-200:])
    after = re.split(f"(?i){closing}", rest[-1], maxsplit=1)[1:] if rest else []
    if after and _WHOLE_ANSWER.search(after[0]) and not (is_in_a_field or _WHOLE_ANSWER.search(marked[-1])):
        return after[0]  # the frame held a draft or a remark
    if len(set(marked)) == 1 and re.search(r"[^\W\d]", marked[0]) and not is_in_a_field:
        return marked[0]
    return re.sub(f"(?i){opening}|{closing}", "", text)
