"""Checkpoints with other heads, modules and settings than the zoo's own, on the card and beside transformers."""

import pytest

pytestmark = pytest.mark.frameworks


@pytest.fixture
def tiny():
    import tiny_checkpoints
    import torch

    torch.manual_seed(0)
    return tiny_checkpoints


@pytest.fixture
def demo(on_p150, tmp_path):
    return lambda *inputs: on_p150("demo", "--model", tmp_path, *inputs).stdout.removesuffix("\n")


def test_a_real_reranker_puts_the_right_answer_first(on_p150, tiny):
    from transformers import AutoModelForSequenceClassification

    name, query = "cross-encoder/ms-marco-MiniLM-L6-v2", "How many people live in Berlin?"
    answers = ["How many museums are in Berlin?", "Berlin has 3.5 million inhabitants.", "Cats sleep a lot."]
    model = AutoModelForSequenceClassification.from_pretrained(name)
    wanted = [model(**tiny.tokens(name, query, each)).logits.item() for each in answers]

    scores = tiny.numbers(on_p150("demo", "--model", name, query, *answers).stdout)

    print(scores, wanted)
    assert scores[1] > scores[0] > scores[2]
    assert scores == pytest.approx(wanted, abs=0.3)


def test_a_llama_with_biases_a_template_and_a_stored_head_that_is_called_tied(tiny, demo, tmp_path):
    model = tiny.llama(tmp_path, tie_word_embeddings=True, attention_bias=True, mlp_bias=True)
    tiny.counting(tmp_path, model)
    (tmp_path / "chat_template.jinja").write_text("{{ messages[0].content }}{% if tools is none %} w8{% endif %}")
    tiny.put(tmp_path / "generation_config.json", eos_token_id=[20, 12])
    assert demo("w3") == tiny.written(tmp_path, "w3") == "w9 w10 w11 w12"


def test_a_bert_with_a_classifier(tiny, demo, tmp_path):
    odds = tiny.bert_classifier(tmp_path, num_labels=3)(**tiny.tokens(tmp_path, "w3 w4 w5")).logits[0].softmax(0)
    assert tiny.numbers(demo("w3 w4 w5")) == pytest.approx(sorted((100 * odds).tolist(), reverse=True), abs=2)


def test_a_dense_layer_after_pooling(tiny, demo, tmp_path):
    mean = tiny.bert(tmp_path)(**tiny.tokens(tmp_path, "w3 w4 w5"))[0][0].mean(0)
    tiny.sentence_modules(tmp_path, "Dense")
    wanted = tiny.unit(tiny.dense(tmp_path / "2_Dense")(mean).tanh())
    assert tiny.numbers(demo("w3 w4 w5")) == pytest.approx(wanted, abs=0.02)


def test_a_vit_with_oblong_patches_and_several_labels_at_once(tiny, demo, tmp_path):
    from transformers import pipeline

    tiny.vit(tmp_path, patch_size=[8, 16], problem_type="multi_label_classification")
    photo = tiny.photo(tmp_path)
    wanted = [100 * each["score"] for each in pipeline("image-classification", str(tmp_path))(photo)]
    assert tiny.numbers(demo(photo)) == pytest.approx(wanted, abs=2)


def test_a_resnet_that_does_not_resize_takes_images_of_two_sizes(tiny, demo, tmp_path):
    from transformers import pipeline

    tiny.resnet(tmp_path, hidden_sizes=[32], depths=[1], layer_type="basic", problem_type="regression")
    tiny.put(tmp_path / "preprocessor_config.json", do_resize=False)
    photos = tiny.photo(tmp_path), tiny.photo(tmp_path, 37, 50)
    wanted = [each["score"] for photo in photos for each in pipeline("image-classification", str(tmp_path))(photo)]
    assert tiny.numbers(demo(*photos)) == pytest.approx(wanted, abs=0.03 * max(map(abs, wanted)))
