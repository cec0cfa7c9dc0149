from transforms.workdir import sorted_parts
from transforms.workdir.work_folder import WorkFolder


def test_more_parts_than_can_be_open_merge_in_order(tmp_path):
    work = WorkFolder(str(tmp_path), "run")
    parts = [path for n in range(250) for path in sorted_parts.write_part(work, [[n + 250], [n]])]
    assert list(sorted_parts.merge_parts(work, parts)) == [[n] for n in range(500)]
