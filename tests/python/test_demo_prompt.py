import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from ttcpu._demo import command
from ttcpu._errors import UsageError


def test_the_longest_prompt_fits_and_one_more_token_is_refused():
    tokenizer = Tokenizer(models.WordLevel({"word": 0}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    assert command.window_for(len(command.encode(tokenizer, "word " * 236))) == 256
    with pytest.raises(UsageError, match="has 237 tokens, and the demo takes at most 236"):
        command.encode(tokenizer, "word " * 237)


@pytest.mark.parametrize(("prompt_tokens", "window"), [(1, 32), (12, 32), (13, 64)])
def test_the_window_is_the_fewest_tiles_that_hold_the_text(prompt_tokens, window):
    assert command.window_for(prompt_tokens) == window
