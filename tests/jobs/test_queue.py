from tests.support.stored import queue, table


def test_each_job_is_announced_once_in_the_lane_for_its_size(store, job_queue):
    small, large = (queue(store, dataset=table(rows=rows)) for rows in (50, 51))
    for version in (small, large):
        job_queue.enqueue(version)
    for lane, version in [(job_queue.express, small), (job_queue.general, large)]:
        heard = []
        lane.run_next(heard.append)
        lane.run_next(heard.append)
        assert heard == [version.id]


def test_a_broken_queue_does_not_fail_the_request(store, job_queue, monkeypatch, caplog):
    monkeypatch.setattr(job_queue.express, "put", lambda _: 1 / 0)
    job_queue.enqueue(queue(store))
    assert "Could not announce m:1" in caplog.text
