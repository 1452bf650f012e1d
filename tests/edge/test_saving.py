import os

from trapline.saving import write_whole


def test_a_link_is_written_through_and_stays_a_link(tmp_path):
    (link := tmp_path / "latest").symlink_to(tmp_path / "model")
    write_whole(link, b"new")
    assert link.is_symlink() and (tmp_path / "model").read_bytes() == b"new"


def test_a_pipe_gets_the_content_and_is_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_whole(pipe, b"new")
        assert pipe.is_fifo() and reader.read() == b"new"
