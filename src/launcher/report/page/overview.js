// The first screen: what matters, in a sentence, and where each rank's time went.
const inState = (state) => everyRank.filter((rank) => ranks.state[rank] === state);
const charted = data.calls.slice(0, 5).filter((call) => call.seconds >= totalInMpi / 100);
const callColour = (call) => (charted.includes(call) ? seriesColour(charted.indexOf(call)) : "var(--other)");
const grandTotal = (matrix) => sum(matrix.map(sum));

function banner() {
  const spawned = data.jobs.length > 1 ? ` in ${data.jobs.length} jobs` : "";
  const date = new Date(1000 * data.date).toLocaleString("en-GB",
    { dateStyle: "medium", timeStyle: "short" });
  return html("header", {}, html("b", {}, "Hawser report"),
    html("code", { id: "command", title: data.jobs[0].command }, data.jobs[0].command),
    html("span", {},
      `${counted(rankCount, "rank")}${spawned} on ${counted(hostCount, "host")} \u00b7 ${date}`));
}

function slowFinding() {
  const list = [...slowRanks];
  const [worst] = data.slow_ranks;
  const [verb, them, subject] =
    list.length === 1 ? ["holds", "it", "It"] : ["hold", "them", `The slowest, ${rankList([worst.rank])},`];
  const [direct, collective] = [ranks.caused_point_to_point_seconds, ranks.caused_collective_seconds]
    .map((column) => sum(list.map((rank) => column[rank])));
  return [
    [html("em", {}, capital(rankListWithHost(list))), ` ${verb} the job up: the others wait for ${them}.`],
    `${subject} spent ${duration(worst.outside_seconds)} outside MPI, where a typical rank spent ` +
    `${duration(worst.typical_seconds)}. Direct waits for ${them} add up to ` +
    `${duration(direct + collective)}, mostly in ` +
    (direct > collective ? "point-to-point calls." : "collectives.")];
}

// A headline, and a sentence or two that back it.
function finding() {
  if (inState("absent").length === rankCount) return ["No rank started MPI, so there is nothing to show.",
    ""];
  if (slowRanks.size > 0) return slowFinding();
  const [costliest] = data.calls;
  const share = (totalInMpi < totalTime / 20 ? "only " : "") + percent(totalInMpi, totalTime);
  if (!costliest) return ["The job ended before its ranks reported any MPI call.", ""];
  const part = percent(costliest.seconds, sum(data.calls.map((call) => call.seconds)));
  const waited = Math.min(sum(ranks.waited_seconds), totalInMpi);
  const support = `${costliest.name} was called ${counted(costliest.calls, "time")}.` +
    (rankCount === 1 ? "" :
    ` No slow rank stands out, and ${percent(waited, totalInMpi)} of the time in MPI went on ` +
    "waiting for another rank.");
  return [`MPI takes ${share} of this job's time, and ${costliest.name} is ${part} of that.`, support];
}

function whatIsMissing() {
  const [unfinished, absent] = [inState("unfinished"), inState("absent")];
  const lines = [];
  if (data.status !== 0)
    lines.push([html("b", {}, `Exit status ${data.status}`), data.failure ? `: ${data.failure}.` : "."]);
  if (unfinished.length > 0) {
    const longest = largest(ranks.unreported_seconds);
    const open = Object.entries(data.open_calls).map(([name, list]) => `${rankList(list)} in ${name}`);
    lines.push(`${capital(rankList(unfinished))} did not finish MPI, and calls made in the last ` +
      `${duration(longest)} or less are missing.` +
      (open.length > 0 ? ` Last seen: ${open.join("; ")}.` : ""));
  }
  if (absent.length > 0) lines.push(`There is nothing from ${rankList(absent)}, which did not start MPI.`);
  return lines.length > 0 &&
    html("div", { id: "missing", class: "callout" }, lines.map((line) => html("p", {}, line)));
}

function crowding() {
  const crowded = data.crowded_hosts.length;
  return crowded > 0 && html("div", { id: "crowding", class: "callout" },
    `Ranks outnumber cores${hostCount > 1 ? ` on ${counted(crowded, "host")}` : ""}, ` +
    "so time in MPI includes time in which a rank had given its core to another.");
}

function figures() {
  const kinds = Object.values(data.traffic);
  const figure = (value, meaning) => html("div", {}, html("b", {}, value), meaning);
  return html("div", { class: "figures" },
    figure(duration(data.seconds), "from start to end"),
    figure(percent(totalInMpi, totalTime), "of ranks' time in MPI"),
    figure(percent(Math.min(sum(ranks.waited_seconds), totalInMpi), totalTime), "waiting for another rank"),
    figure(size(sum(kinds.map((kind) => grandTotal(kind.bytes)))),
      `in ${counted(sum(kinds.map((kind) => grandTotal(kind.messages))), "transfer")}`),
    figure(counted(counter("failovers"), "failover"), `and ${counted(data.notices.length, "notice")}`));
}

const rankSeries = [
  { name: "Outside MPI", colour: "var(--outside)" },
  { name: "Outside MPI, slow rank", colour: "var(--slow)" },
  ...charted.map((call) => ({ name: call.name, colour: callColour(call) })),
  { name: "Other calls", colour: "var(--other)" },
  { name: "Not reported", colour: "url(#hatch-muted)" },
  { name: "Silent, slow rank", colour: "url(#hatch-slow)" },
];
const outsideMpi = (rank) => Math.max(0, ranks.seconds[rank] - ranks.mpi_seconds[rank]);

function rankBar(rank) {
  const slow = slowRanks.has(rank);
  const inMpi = ranks.mpi_seconds[rank];
  const calls = charted.map((call) => call.seconds_by_rank[rank]);
  const fit = Math.min(1, inMpi / sum(calls) || 1);  // Threads can be in several calls at once.
  const bySlowness = (amount) => (slow ? [0, amount] : [amount, 0]);
  const amounts = [...bySlowness(outsideMpi(rank)), ...calls.map((each) => each * fit),
    Math.max(0, inMpi - sum(calls)), ...bySlowness(ranks.unreported_seconds[rank])];
  const lines =
    amounts.flatMap((amount, index) => (amount > 0 ? [`${rankSeries[index].name}: ${duration(amount)}`] : []));
  return {
    label: rankLabel(rank), amounts, slow,
    tip: [`${capital(rankList([rank]))} on ${data.hosts[ranks.host[rank]]}`, ...lines].join("\n"),
    remark: ranks.state[rank] === "absent" ? "no data" : `${percent(inMpi, lifetime(rank))} in MPI`,
  };
}

// A column for several ranks shows the slowest of them, which an average would hide.
function rankColumns(run) {
  const weight = (rank) => (slowRanks.has(rank) ? 1e12 : 0) + outsideMpi(rank) +
    ranks.unreported_seconds[rank];
  return everyRank.filter((first) => first % run === 0).map((first) => {
    const slowest =
      everyRank.slice(first, first + run).reduce((one, other) => (weight(other) > weight(one) ? other : one));
    return { ...rankBar(slowest), label: rankLabel(first), remark: rankList([slowest]) };
  });
}

function timeByRank() {
  const [mostRows, mostColumns] = [16, 256];
  const run = 2 ** Math.max(0, Math.ceil(Math.log2(rankCount / mostColumns)));
  const bars = rankCount <= mostRows ? everyRank.map(rankBar) : rankColumns(run);
  const axes = { description: "Time by rank and call", value: "time, summed over the run", format: duration,
    category: "rank" };
  const drawn = rankCount <= mostRows ? barsAcross(bars, rankSeries, axes) : barsUpright(bars, rankSeries,
    { ...axes, category: run === 1 ? "rank" : `rank (each column is the slowest of ${run})` }, 1124, 310);
  const hatch = (colour) => svg("pattern",
    { id: `hatch-${colour}`, width: 5, height: 5, patternUnits: "userSpaceOnUse",
      patternTransform: "rotate(45)" },
    svg("rect", { width: 2, height: 5, fill: `var(--${colour})` }));
  drawn.prepend(hatch("muted"), hatch("slow"));
  return section("ranks", "Where each rank's time went",
    legend(rankSeries.filter((_, index) => bars.some((each) => each.amounts[index] > 0))), drawn);
}

function overview() {
  const [headline, support] = finding();
  return [banner(), html("h1", {}, headline), support && html("p", { class: "lead" }, support),
    whatIsMissing(), crowding(),
    totalTime > 0 && [figures(), timeByRank()]];
}
