//! What machines ask of a server: whether it is ready, and its metrics.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use ci_heal_ops::api::{Instance, ProblemKind, Readings};
use ci_heal_state::{Backlog, Measure, STAGE_SECONDS};
use ci_heal_types::Method;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;
use serde_json::{Value, json};

use crate::answer::Refusal;
use crate::vocabulary::{OUTCOMES, STAGES};

const PROBE_PATIENCE: Duration = Duration::from_secs(5);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Anyone may ask, so the cause goes to the log alone.
pub(crate) async fn readiness(
    State(instance): State<Arc<Instance>>,
) -> Result<Json<Value>, Refusal> {
    match tokio::time::timeout(PROBE_PATIENCE, instance.now()).await {
        Ok(Ok(_)) => return Ok(Json(json!({"ok": true}))),
        Ok(Err(error)) => tracing::warn!("not ready: {error}"),
        Err(_) => tracing::warn!("not ready: the store gave no answer in {PROBE_PATIENCE:?}"),
    }
    Err(ProblemKind::Unavailable
        .because("the store does not answer; the server's log says why")
        .into())
}

pub(crate) async fn metrics(
    State(instance): State<Arc<Instance>>,
) -> Result<impl IntoResponse, Refusal> {
    let (mut registry, mut text) = (Registry::with_prefix("ci_heal"), String::new());
    registry.register_collector(Box::new(Metrics(instance.readings().await?)));
    prometheus_client::encoding::text::encode(&mut text, &registry)
        .map_err(|_| ProblemKind::Internal.because("the metrics cannot be written"))?;
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], text))
}

#[derive(Debug)]
struct Metrics(Readings);

impl Collector for Metrics {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        let mut writer = Writer(encoder);
        self.queue(&mut writer)?;
        self.stage_times(&mut writer)?;
        self.results(&mut writer)?;
        self.fleet(&mut writer)
    }
}

impl Metrics {
    fn queue(&self, writer: &mut Writer) -> fmt::Result {
        let by_stage = |value: fn(&Backlog) -> f64| {
            STAGES.map(|stage| {
                (stage, self.0.backlog.iter().find(|at| at.stage == stage).map_or(0.0, value))
            })
        };
        writer.gauges("queue_depth", "Open tasks", "stage", by_stage(|at| at.open as f64))?;
        let help = "Open tasks that are due, and held by no worker";
        writer.gauges("queue_due", help, "stage", by_stage(|at| at.due as f64))?;
        let help = "The age of the oldest open task";
        writer.gauges(
            "queue_oldest_age_seconds",
            help,
            "stage",
            by_stage(|at| seconds(at.oldest)),
        )?;
        let help = "The longest that a due task has waited for a worker";
        writer.gauges(
            "queue_longest_wait_seconds",
            help,
            "stage",
            by_stage(|at| seconds(at.longest_due)),
        )?;
        writer.gauge(
            "tasks_needing_a_person",
            "Tasks that wait for a person",
            Some(self.0.for_a_person.into()),
        )
    }

    fn stage_times(&self, writer: &mut Writer) -> fmt::Result {
        let (sums, help) = (&self.0.sums, "How long each finished stage ran");
        let mut family = writer.0.encode_descriptor(
            "stage_duration_seconds",
            help,
            None,
            MetricType::Histogram,
        )?;
        for stage in STAGES {
            let bounds = STAGE_SECONDS.into_iter().map(Some).chain([None]);
            let buckets: Vec<(f64, u64)> = bounds
                .map(|bound| {
                    (
                        bound.map_or(f64::INFINITY, |bound| bound as f64),
                        sums.stage_runs(stage, bound) as u64,
                    )
                })
                .collect();
            let (sum, count) = (
                seconds(sums.of(Measure::StageTime, stage)),
                buckets.iter().map(|bucket| bucket.1).sum(),
            );
            family
                .encode_family(&[("stage", stage.to_string())])?
                .encode_histogram::<NoLabelSet>(sum, count, &buckets, None)?;
        }
        Ok(())
    }

    fn results(&self, writer: &mut Writer) -> fmt::Result {
        let sums = &self.0.sums;
        let endings = OUTCOMES.map(|outcome| (outcome, sums.of(Measure::Endings, outcome)));
        writer.counters(
            "outcomes",
            "Endings of tasks, a retried one counting each time",
            "outcome",
            endings,
        )?;
        let methods = [Method::Remembered, Method::Fixer, Method::Model, Method::Agent];
        let heals = methods.map(|method| (method, sums.of(Measure::Heals, method)));
        writer.counters("heals", "Healed tasks", "method", heals)?;
        let help = "The time from red to green, summed over healed tasks";
        writer.counter("red_to_green_seconds", help, seconds(sums.total(Measure::RedTime)))?;
        let tokens =
            ["input", "cached", "output"].map(|kind| (kind, sums.of(Measure::Tokens, kind)));
        writer.counters(
            "model_tokens",
            "Tokens of model calls, where input includes cached",
            "kind",
            tokens,
        )?;
        writer.counter(
            "model_cost_usd",
            "The cost of model calls",
            sums.total(Measure::Cost) as f64 / 1e6,
        )
    }

    fn fleet(&self, writer: &mut Writer) -> fmt::Result {
        let fleet = &self.0.fleet;
        let alive = fleet.workers.iter().filter(|worker| worker.is_alive).count();
        writer.gauge("workers_alive", "Workers with a recent heartbeat", Some(alive as f64))?;
        let failing =
            fleet.repositories.iter().filter(|repository| repository.error.is_some()).count();
        writer.gauge(
            "repositories_failing",
            "Repositories whose last poll failed",
            Some(failing as f64),
        )?;
        let (left, resets_at) = crate::vocabulary::rate_limit(fleet).unzip();
        let help = "The fewest requests that GitHub has left to a live worker";
        writer.gauge("github_rate_limit_remaining", help, left.map(|left| left as f64))?;
        let help = "When that limit starts afresh";
        writer.gauge(
            "github_rate_limit_reset_timestamp_seconds",
            help,
            resets_at.flatten().map(seconds),
        )
    }
}

fn seconds(milliseconds: i64) -> f64 {
    milliseconds as f64 / 1000.0
}

struct Writer<'a>(DescriptorEncoder<'a>);

impl Writer<'_> {
    /// A value that is unknown has no sample, since zero would raise an alarm.
    fn gauge(&mut self, name: &str, help: &str, value: Option<f64>) -> fmt::Result {
        let mut metric = self.0.encode_descriptor(name, help, None, MetricType::Gauge)?;
        value.map_or(Ok(()), |value| metric.encode_gauge(&value))
    }

    fn gauges(
        &mut self,
        name: &str,
        help: &str,
        label: &str,
        values: impl IntoIterator<Item = (impl ToString, f64)>,
    ) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, MetricType::Gauge)?;
        for (member, value) in values {
            family.encode_family(&[(label, member.to_string())])?.encode_gauge(&value)?;
        }
        Ok(())
    }

    fn counter(&mut self, name: &str, help: &str, value: f64) -> fmt::Result {
        let mut metric = self.0.encode_descriptor(name, help, None, MetricType::Counter)?;
        metric.encode_counter::<NoLabelSet, _, u64>(&value, None)
    }

    fn counters(
        &mut self,
        name: &str,
        help: &str,
        label: &str,
        values: impl IntoIterator<Item = (impl ToString, i64)>,
    ) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, MetricType::Counter)?;
        for (member, value) in values {
            family
                .encode_family(&[(label, member.to_string())])?
                .encode_counter::<NoLabelSet, _, u64>(&(value as u64), None)?;
        }
        Ok(())
    }
}
