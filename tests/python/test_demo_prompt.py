import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from ttcpu._base.errors import UsageError
from ttcpu._zoo import writing
from ttcpu._zoo.hub import Checkpoint


def test_the_longest_prompt_fits_and_one_more_token_is_refused(tmp_path):
    tokenizer = Tokenizer(models.WordLevel({"word": 0}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.enable_truncation(8)  # as some models' files ask
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "config.json").write_text('{"n_embd": 64, "n_head": 1, "n_positions": 1024}')
    checkpoint = Checkpoint.named(str(tmp_path))
    assert writing.window_for(len(writing.Continuation(checkpoint, ["word " * 236]).ids)) == 256
    with pytest.raises(UsageError, match="has 237 tokens, and the demo takes at most 236"):
        writing.Continuation(checkpoint, ["word " * 237])


@pytest.mark.parametrize(("prompt_tokens", "window"), [(1, 32), (12, 32), (13, 64)])
def test_the_window_is_the_fewest_tiles_that_hold_the_text(prompt_tokens, window):
    assert writing.window_for(prompt_tokens) == window
