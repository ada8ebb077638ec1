import dagster as dg
import pytest

from assets_tests.support import hooks, sounds
from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import model, query, suite, write
from assets_tests.support.steps import partition
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.graph.build import build_definitions

ON, OFF = dg.DefaultScheduleStatus.RUNNING, dg.DefaultScheduleStatus.STOPPED
NIGHTLY = "0 3 * * *"
OWN_RUN = {"baseline": "baselines/{model}.json"}


def definitions():
    return build_definitions(Workspace.open())


def birds(**keys):
    suite("s", **{"dataset": {"kind": "golden", "path": "golden"}, "models": ["better"], **keys})


def tick(name, defs=None, instance=None):
    defs = defs or definitions()
    context = dg.build_schedule_context(instance, repository_def=defs.get_repository_def())
    return defs.resolve_schedule_def(name).evaluate_tick(context)


def launch(name):
    """Whether each run of a tick succeeded."""
    job = definitions().resolve_job_def("evaluate")
    return [
        job.execute_in_process(request.run_config, partition_key=request.partition_key, raise_on_error=False).success
        for request in tick(name).run_requests
    ]


def test_only_a_declared_schedule_that_is_free_starts_on(providers):
    sounds.gated("base")
    model("paid", **providers.config())
    statuses = []
    for keys in ({}, {"schedule": NIGHTLY}, {"schedule": NIGHTLY, "models": ["better", "paid"], "max_cost": 1}):
        birds(**keys)
        statuses.append(definitions().resolve_schedule_def("run_s").default_status)
    birds(schedule=NIGHTLY, gate={"baseline": "paid"}, max_cost=1)
    assert [*statuses, definitions().resolve_schedule_def("run_s").default_status] == [OFF, ON, OFF, OFF]


def test_the_cron_line_is_read_in_its_time_zone():
    birds(schedule={"cron": "30 6 * * 1", "timezone": "Pacific/Auckland"})
    schedule = definitions().resolve_schedule_def("run_s")
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("30 6 * * 1", "Pacific/Auckland")


@pytest.mark.parametrize(
    ("schedule", "warning"),
    [("nightly", "'nightly' is no cron line"), ({"cron": NIGHTLY, "timezone": "Mars/Olympus"}, "is no time zone")],
)
def test_a_bad_time_costs_the_suite_its_schedule_and_nothing_else(schedule, warning, caplog):
    birds(schedule=schedule)
    defs = definitions()
    assert not defs.schedules and warning in caplog.text
    assert defs.resolve_job_def("evaluate").partitions_def.get_partition_keys() == ["s/better"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"schedule": {"cron": NIGHTLY, "time_zone": "UTC"}}, "Did you mean timezone"),
        ({"schedule": {"timezone": "UTC"}}, "`schedule.cron` is missing"),
        ({"schedule": True}, "give a cron line"),
        ({"schedule": {"cron": NIGHTLY, "max_cost": float("inf")}}, "finite"),
        ({"schedule": {"cron": NIGHTLY, "fresh": True}}, "baselines/s/{model}.json"),
        ({"schedule": {"cron": NIGHTLY, "fresh": True}, "gate": {"baseline": "base"}}, "its own promoted run"),
    ],
)
def test_bad_keys_are_named(keys, message):
    birds(**keys)
    with pytest.raises(WildlifeError) as raised:
        Workspace.open().suite("s")
    assert message in str(raised.value)


def test_nothing_starts_unless_a_cap_can_hold(providers):
    traces = Traces(4).configure(providers, {"schedule": NIGHTLY})
    with pytest.raises(dg.Failure, match=r"Set `schedule\.max_cost`"):
        tick("run_csi")
    unpriced = {"price_input_1k_tokens": 0, "price_output_1k_tokens": 0}
    traces.configure(providers, {"schedule": NIGHTLY, "max_cost": 1}, **unpriced)
    with pytest.raises(dg.Failure, match="m has no prices"):
        tick("run_csi")
    traces.configure(providers, {"schedule": NIGHTLY, "max_cost": 1}, **unpriced, cost_source="provider")
    assert len(tick("run_csi").run_requests) == 1


def test_a_schedule_that_started_on_does_not_come_to_spend_by_an_edit(providers):
    sounds.gated("base")
    birds(schedule=NIGHTLY, max_cost=1)
    loaded = definitions()
    (queued,) = tick("run_s", loaded).run_requests
    model("better", **providers.config())
    with pytest.raises(dg.Failure, match="began as a free schedule"):
        tick("run_s", loaded)
    job = loaded.resolve_job_def("evaluate")
    assert not job.execute_in_process(queued.run_config, partition_key="s/better", raise_on_error=False).success
    assert "spending cap" in partition("s/better").verdict()["reason"] and not providers.calls


def test_a_suite_that_has_broken_since_loading_still_gets_its_runs():
    sounds.gated("base")
    birds(schedule=NIGHTLY)
    loaded = definitions()
    write("configs/suites/s.yaml", "models: [")
    assert [request.partition_key for request in tick("run_s", loaded).run_requests] == ["s/better"]


def test_a_model_whose_run_is_under_way_is_left_out(home):
    sounds.gated("base", ["better"])
    defs = definitions()
    with dg.DagsterInstance.local_temp(str(home)) as instance:
        started = {"status": dg.DagsterRunStatus.STARTED, "tags": {"dagster/partition": "s/base"}}
        run = instance.create_run_for_job(defs.resolve_job_def("evaluate"), **started)
        assert [request.partition_key for request in tick("run_s", defs, instance).run_requests] == ["s/better"]
        instance.report_run_failed(run)
        assert len(tick("run_s", defs, instance).run_requests) == 2


def test_fresh_reruns_catch_a_provider_that_changes_its_model(providers):
    schedule = {"cron": NIGHTLY, "fresh": True, "max_cost": 1}
    traces = Traces(8).configure(providers, {"schedule": schedule, "gate": OWN_RUN})
    providers.answer = traces.right
    with hooks.receiver() as messages:
        # With no promoted run there is nothing to hold new answers to, so none are bought.
        assert (launch("run_csi"), launch("run_csi"), len(providers.calls)) == ([False], [False], 8)
        partition("csi/m").promote()
        assert (launch("run_csi"), len(providers.calls)) == ([True], 16)
        providers.answer = lambda call: "ANIMAL: Canis latrans"
        assert (launch("run_csi"), len(providers.calls)) == ([False], 24)
    assert [message["verdict"] for message in messages] == ["incomplete", "incomplete", "regressed"]
    assert "wildlife promote csi/m" in messages[0]["text"]
    assert query("select accuracy from run_summaries_history") == [(1,), (1,)]


def test_the_schedules_cap_is_not_spent_again_at_each_tick(providers):
    keys = {"schedule": {"cron": NIGHTLY, "fresh": True, "max_cost": 0.025}, "gate": OWN_RUN, "max_cost": 100}
    providers.answer = Traces(8).configure(providers, keys).right
    write("baselines/m.json", "{}")
    assert (launch("run_csi"), launch("run_csi"), len(providers.calls)) == ([False], [False], 3)
