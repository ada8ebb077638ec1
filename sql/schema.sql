-- The warehouse. Every row is loaded from a file under data/runs; docs/warehouse.md describes the tables.
-- When this file changes, its tables are made anew and loaded again, so it needs no migrations.

create or replace table task_manifest (
    suite varchar, tasks_hash varchar, task_id varchar, task varchar, media varchar[], media_sha256 varchar[],
    truth varchar, common_name varchar, options varchar[], system_prompt varchar, prompt varchar,
    clue_type varchar, location_basis varchar, truth_id varchar, modality varchar, credits varchar[],
    repeat_of varchar, places varchar[]
);

create or replace table cached_media (suite varchar, name varchar, sha256 varchar, source varchar, bytes bigint);

create or replace table predictions (
    suite varchar, model varchar, run_id varchar, task_id varchar, status varchar, reply varchar, score double,
    error varchar, finish_reason varchar, attempts bigint, latency_s double, cost_usd double,
    prompt_tokens bigint, completion_tokens bigint
);

create or replace table resolutions (
    suite varchar, model varchar, run_id varchar, task_id varchar, parse_status varchar, parse_method varchar,
    parsed_answer varchar, answer varchar, taxon varchar, taxon_id varchar, rank varchar, species_id varchar,
    genus_id varchar, family_id varchar, confidence double, confidence_stated varchar,
    extractor_status varchar, extractor_assisted boolean
);

create or replace table scores (
    suite varchar, model varchar, run_id varchar, task_id varchar, truth varchar, predicted varchar, level varchar,
    correct boolean, clue_type varchar, location_basis varchar, review_required boolean, review_decision varchar,
    own_label varchar, shows_person boolean
);

create or replace table detections (
    suite varchar, model varchar, run_id varchar, task_id varchar, start_s double, end_s double, species varchar,
    score double, outcome varchar, in_set boolean
);

create or replace table species_metrics (
    suite varchar, model varchar, species varchar, "precision" double, recall double, f1 double, sample_count bigint,
    common_name varchar, true_positives bigint, false_positives bigint, false_negatives bigint, run_id varchar,
    average_precision double, auroc double, false_alarms_per_hour double, min_confidence double, curve varchar
);

create or replace table run_summaries (
    suite varchar, model varchar, tasks bigint, accuracy double, accuracy_low double, accuracy_high double,
    chance double, run_id varchar, tasks_hash varchar, task varchar, adapter varchar, grading varchar,
    correct bigint, genus_accuracy double, family_accuracy double, macro_f1 double,
    "precision" double, recall double, f1 double,
    answered bigint, invalid bigint, failed_calls bigint, extractor_errors bigint, review_required bigint,
    species bigint, species_available bigint, species_coverage double, class_balance json, left_out json,
    cost_usd double, extractor_cost_usd double, latency_mean_s double, latency_p50_s double, latency_p95_s double,
    latency_cached bigint,
    label_source varchar, notes varchar, created_at varchar,
    top3_accuracy double, mean_average_precision double, mean_auroc double,
    recordings bigint, hours double, min_confidence varchar, overall_precision double, overall_recall double,
    false_alarms_per_hour double,
    repeats bigint, accuracy_sd double, accuracy_min double, accuracy_max double,
    unmetered_calls bigint, unmetered_cost_usd double, reused_replies bigint, reused_cost_usd double,
    extractor_unmetered_calls bigint, extractor_unmetered_usd double, detections bigint
);

create or replace table confusion_matrices (
    suite varchar, model varchar, run_id varchar, actual varchar, predicted varchar, count bigint
);

create or replace table regression_verdicts (
    suite varchar, model varchar, verdict varchar, reason varchar, run_id varchar, baseline varchar, threshold double,
    regressed_species bigint, improved_species bigint, judged_at varchar, report varchar,
    findings json, sections json
);

create or replace table species_changes (
    suite varchar, model varchar, run_id varchar, species varchar, baseline_f1 double, f1 double, f1_change double,
    status varchar, p_value double, confirmed boolean, sample_count bigint,
    baseline_precision double, baseline_recall double, "precision" double, recall double,
    cause varchar, advice varchar, restoring_cut_off double,
    baseline_average_precision double, average_precision double, baseline_curve varchar, curve varchar,
    can_fall boolean, more_needed bigint, name varchar,
    finding varchar, change_low double, change_high double,
    baseline_hits bigint, hits bigint, baseline_false_alarms bigint, false_alarms bigint,
    baseline_cut_off double, cut_off double
);

create or replace table slice_changes (
    suite varchar, model varchar, run_id varchar, dimension varchar, slice varchar, tasks bigint, metric varchar,
    baseline_score double, score double, fell boolean, fell_alone boolean
);

create or replace table broken_segments (
    suite varchar, model varchar, run_id varchar, species varchar, name varchar, outcome varchar, task_id varchar,
    start_s double, end_s double, modality varchar, media json, boxes json, position bigint, of_species bigint,
    status varchar, truth varchar, baseline_answer varchar, answer varchar, baseline_score double, score double,
    baseline_run_id varchar, of_outcome bigint
);

create or replace table unannotated_segments (
    suite varchar, model varchar, run_id varchar, species varchar, name varchar, task_id varchar, start_s double,
    end_s double, modality varchar, media json, boxes json, position bigint, of_species bigint, score double
);

create or replace table field_changes (
    suite varchar, model varchar, run_id varchar, species varchar, name varchar, dimension varchar, slice varchar,
    "both" bigint, lost bigint, gained bigint, answers bigint, finding varchar, change_low double, change_high double,
    baseline_f1 double, f1 double
);

create or replace table verifications (
    suite varchar, model varchar, run_id varchar, task_id varchar, start_s double, end_s double, species varchar,
    change varchar, present varchar
);

create or replace table field_examples (
    suite varchar, model varchar, run_id varchar, task_id varchar, start_s double, end_s double, species varchar,
    change varchar, present varchar, name varchar, modality varchar, media json, position bigint, of_group bigint
);

create or replace table verdict_log (
    suite varchar, model varchar, verdict varchar, reason varchar, run_id varchar, baseline varchar,
    regressed_species bigint, improved_species bigint, accuracy double, judged_at varchar
);

create or replace table predictions_history as from predictions;
create or replace table resolutions_history as from resolutions;
create or replace table scores_history as from scores;
create or replace table detections_history as from detections;
create or replace table species_metrics_history as from species_metrics;
create or replace table run_summaries_history as from run_summaries;
create or replace table confusion_matrices_history as from confusion_matrices;
create or replace table regression_verdicts_history as from regression_verdicts;
create or replace table species_changes_history as from species_changes;

create or replace table _loaded_files (
    "table" varchar, suite varchar, model varchar, run_id varchar, stamp varchar
);

-- Hashes of the schema and of the dbt project that this file was built with.
create or replace table _built (part varchar primary key, sha256 varchar);
