import gzip

import numpy as np
import pytest

from mien import MienError
from trainer.features.dal import dal_features
from trainer.features.liwc import liwc_features, read_dic, stand_in_categories
from trainer.features.nrc_vad import token_vad
from trainer.features.sets import standardised
from trainer.features.vectors import mean_vectors, read_vectors
from trainer.features.words import words_of

DIC = "%\n1\tself\n02\tposemo\n30\tfiller\n%\n"
DIC += "i\t1\nhapp*\t2\nhappen*\t30\nlike\t(02 1)2/30\nkind of\t30\ni'm\t1\t30\n"


@pytest.mark.parametrize("saved", [DIC, DIC.replace("\n", "\r\n\r\n"), "\ufeff" + DIC.replace("\t", " ")])
def test_liwc_counts_whole_words_and_the_longest_stem(tmp_path, saved):
    (path := tmp_path / "liwc.dic").write_text(saved)
    text = words_of("I\u2019m HAPPY, it happened: I like kind ice")
    [found], [empty] = (liwc_features([words], read_dic(path)) for words in (text, []))
    assert found == pytest.approx([2 / 8, 1 / 8, 3 / 8, 2 / 5, 1 / 5, 3 / 5, 5, 8])
    assert not empty.any()


@pytest.mark.parametrize(
    ("content", "cause"),
    [("word,1", "not a LIWC dictionary"), (DIC + "odd\t7\n", "line 12"), ("%\nx\n", "line 2")],
)
def test_a_bad_dictionary_is_named(tmp_path, content, cause):
    (path := tmp_path / "liwc.dic").write_text(content)
    with pytest.raises(MienError, match=cause):
        read_dic(path)


def test_the_stand_in_for_liwc_gives_130_features_too(tiny_data):
    assert liwc_features([["we", "sadness"]], stand_in_categories(tiny_data)).shape == (1, 130)


def test_dal_gives_six_statistics_of_three_scales_and_a_count(tiny_data):
    found, unknown = dal_features([["party", "quiet", "party", "table"], ["table"]], tiny_data)
    assert len(found) == 19
    assert found[:18:3] == pytest.approx([8 / 3, 2, 3, 3, (2 / 9) ** 0.5, 2 / 9])
    assert (found[-1], unknown[-1]) == (3, 0)


def binary(lines):
    rows = (line.rsplit(maxsplit=2) for line in lines if "." not in line)
    return b"4 2\n" + b"".join(w.encode() + b" " + np.array(v, "<f4").tobytes() + b"\n" for w, *v in rows)


LINES = ["Cat 9 9", "cat 1 2", ". . . 5 5", "Paris 3 4", "unused 7 7"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", "\n".join(LINES).encode()),
        ("word2vec.vec", " \r\n".join(["5 2", *LINES, ""]).encode()),
        ("word2vec.bin", binary(LINES)),
        ("word2vec.bin.gz", gzip.compress(binary(LINES), mtime=0)),
    ],
)
def test_every_format_of_vectors_gives_the_same_means(tmp_path, name, content):
    (path := tmp_path / name).write_bytes(content)
    means = mean_vectors([["cat", "paris", "dog"], ["dog"]], read_vectors(path, {"cat", "paris", "dog"}))
    np.testing.assert_equal(means, [[2, 3], [np.nan, np.nan]])


@pytest.mark.parametrize(("name", "content"), [("v.txt", b"cat 1 2\ndog 1"), ("v.bin", binary(LINES)[:-6])])
def test_a_truncated_file_of_vectors_is_refused(tmp_path, name, content):
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(MienError, match=name):
        read_vectors(path, {"cat"})


def test_both_versions_of_nrc_vad_run_from_0_to_1_and_null_is_a_word(tiny_data, tmp_path):
    (tmp_path / "nrc-vad").mkdir()
    (tmp_path / "nrc-vad/NRC-VAD-Lexicon.txt").write_text(
        "term\tvalence\tarousal\tdominance\nnull\t-.4\t-.6\t-.8"
    )
    for data in tiny_data, str(tmp_path):
        np.testing.assert_allclose(token_vad({"null": 0, "the": 1}, data), [[0.3, 0.2, 0.1], [np.nan] * 3])


def test_scaling_looks_at_the_training_rows_alone():
    values = np.array([[0, 7, np.nan], [2, 7, np.nan], [3, 9, 1], [np.nan, 7, 1]])
    assert standardised(values, np.arange(2)).tolist() == [[-1, 0, 0], [1, 0, 0], [2, 0, 0], [0, 0, 0]]
