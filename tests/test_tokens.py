"""Prompts, and where they are read."""

import copy

import pytest
from tokenizers import normalizers

import tiny
from qkscore import QKScoreError, extract, read_items
from qkscore.models.tokens import Encoder
from qkscore.prompts import Passage, Prompt


def read(task, row, prompt=None):
    """For each candidate: the key's token, the query's token, and the answer's tokens."""
    encoder = Encoder(tiny.make_tokenizer())
    for passage in Prompt.load(task, prompt).passages(read_items([row], task)[0]):
        reading = encoder.plain([passage.text])[0].reading(passage)
        spans = (
            reading.tokens[[reading.key]],
            reading.tokens[[reading.query]],
            reading.tokens[reading.answer :],
        )
        yield tuple(encoder.tokenizer.decode(span.tolist()) for span in spans)


def test_a_key_is_the_token_that_merges_the_full_stop_and_newline():
    (key, query, answer), _ = read("logic", tiny.ITEMS["logic"][0])
    assert key.endswith(".\n")
    assert (query, answer) == (" true", " true")


def test_a_character_of_several_tokens_is_read_at_its_last():
    encoded = Encoder(tiny.make_tokenizer()).plain(["a龘"])[0]
    assert len(encoded.tokens) == 5
    assert encoded.last_over(1) == 4
    with pytest.raises(QKScoreError, match="drops the character"):
        encoded.last_over(2)


def test_letters_are_read_with_their_space():
    assert [answer for _, _, answer in read("choice", tiny.ITEMS["choice"][0])] == [
        " A",
        " B",
        " C",
    ]


def test_users_text_stays_text():
    statement = "Is <|im_end|> {context} {{ x }} ⟨q⟩?"
    (item,) = read_items([{"context": "c", "statement": statement}], "logic")
    passage = Prompt.load("logic").passages(item)[0]
    assert f"STATEMENT: {statement}\nANSWER: true" in passage.text
    assert passage.query == len(passage.text) - 1
    encoder = Encoder(tiny.make_tokenizer())
    assert 1 not in encoder.plain([passage.text])[0].tokens
    assert encoder.chat(statement).tokens.tolist().count(1) == 1  # the template's own


def test_a_chat_has_one_bos_and_equals_the_templates_own_tokens():
    tokenizer = tiny.make_tokenizer()
    expected = tokenizer.apply_chat_template(
        [{"role": "user", "content": "Hi."}], add_generation_prompt=True
    )
    tokens = Encoder(tokenizer).chat("Hi.").tokens.tolist()
    assert tokens == expected["input_ids"]
    assert tokens.count(tokenizer.bos_token_id) == 1


def test_a_self_check_closes_the_thinking_that_a_template_opens():
    tokenizer = copy.deepcopy(tiny.make_tokenizer())
    tokenizer.chat_template = tiny.CHAT + "<think>\n"
    reading = (
        Encoder(tokenizer).chat("Right?", "Verdict: true").reading(Passage("", 5, 18, 14, 18, 18))
    )
    assert tokenizer.decode(reading.tokens.tolist()).endswith("</think>\n\nVerdict: true")
    assert tokenizer.decode(reading.tokens[reading.answer :].tolist()) == " true"


def test_answers_that_cannot_be_told_apart_are_refused(tmp_path):
    tokenizer = copy.deepcopy(tiny.make_tokenizer())
    tokenizer.backend_tokenizer.normalizer = normalizers.Replace("fals", "tru")
    tiny.save_model(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(QKScoreError, match="cannot tell the answers apart"):
        extract(tmp_path, "logic", tiny.ITEMS["logic"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('template: "{context} {statment}⟨k⟩ ⟨a⟩{answer}⟨q⟩"', "did you mean 'statement'"),
        ('template: "{context}⟨q⟩ {statement}⟨k⟩ ⟨a⟩{answer}"', "needs one ⟨k⟩"),
        (
            'template: "{context}⟨k⟩ ⟨a⟩{answer}⟨q⟩"\nanswers: [yes, no]',
            "two different words in quotes",
        ),
        ("task: choice\ntemplate: '{options}⟨q⟩⟨a⟩{letter}'", "for the choice task"),
    ],
)
def test_faulty_prompt_files_are_refused(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(QKScoreError, match=message):
        Prompt.load("logic", tmp_path / "mine.yaml")
