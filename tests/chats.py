"""Chat messages, and a small chat template."""

# It writes its own BOS token, and its own EOS token after an answer.
TEMPLATE = (
    "<|endoftext|>{% for m in messages %}[{{ m.role[0] }}]{{ m.content }}"
    "{{ '<|endoftext|>' if m.role == 'assistant' else '/' }}{% endfor %}"
    "{% if add_generation_prompt %}[a]{% if enable_thinking is false %}!{% endif %}{% endif %}"
)


def user(content):
    return {"role": "user", "content": content}


def assistant(content, **more):
    return {"role": "assistant", "content": content, **more}


SYSTEM = {"role": "system", "content": "Be brief."}
TALK = [SYSTEM, user("The sky is"), assistant("blue"), user("And grass?"), assistant("green, é")]


DEEPSEEK_END = "<\uff5cend\u2581of\u2581sentence\uff5c>"
