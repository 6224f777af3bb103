// The sections below the first screen.
const addMatrices = (matrices) =>
  matrices[0].map((cells, row) =>
    cells.map((_, column) => sum(matrices.map((matrix) => matrix[row][column]))));
const kindsOfTraffic =
  [["point_to_point", "Point to point"], ["collective", "Collectives"], ["one_sided", "One-sided"]]
  .map(([key, name], index) => ({ key, name, colour: seriesColour([0, 2, 3][index]) }));
const blocksNote = data.blocks.length < rankCount ? " Each cell sums a block of neighbouring ranks." : "";

// Those kinds that `matrixOf` has anything for, after all of them together.
function kindChoices(kinds, matrixOf) {
  const present =
    kinds.filter((kind) => grandTotal(matrixOf(kind)) > 0).map((kind) => ({ name: kind.name, kinds: [kind] }));
  return present.length > 1 ? [{ name: "All", kinds }, ...present] : present;
}

function calls() {
  const allCalls = sum(data.calls.map((call) => call.seconds));
  const rows = data.calls.map((call) => {
    const rough = call.timed_calls < call.calls ? "\u2248\u2009" : "";
    return [code(call.name), bar([[call.seconds, callColour(call)]], data.calls[0].seconds),
      percent(call.seconds, allCalls),
      rough + duration(call.seconds), whole(call.calls), rough + duration(call.seconds / call.calls),
      duration(call.longest_seconds), call.bytes > 0 ? size(call.bytes) : "\u2013",
      ...(rankCount > 1 ? [duration(call.least_seconds), duration(call.most_seconds),
        rankLabel(call.most_rank)] : [])];
  });
  const headings = ["Call", "", "Share", "Time", "Calls", "Mean", "Longest", "Data",
    ...(rankCount > 1 ? ["Least in a rank", "Most", "In rank"] : [])];
  const sampled = data.calls.filter((call) => call.timed_calls < call.calls);
  const [timed, made] = ["timed_calls", "calls"].map((field) => sum(sampled.map((call) => call[field])));
  return section("calls", "Time by call",
    note("Summed over all ranks.", sampled.length > 0 &&
      " Times marked \u2248 are estimated by sampling: polling " +
      `calls in tight loops are all counted, but only ${whole(timed)} of ${whole(made)} were timed.`),
    longTable(headings, rows, "calls"));
}

function callSites() {
  const sites = data.call_sites ?? [];
  if (sites.length === 0) return null;
  const allCalls = sum(data.calls.map((call) => call.seconds));
  const rows = sites.map((site) => [code(site.name), code(site.place),
    bar([[site.seconds, callColour(data.calls.find((call) => call.name === site.name) ?? site)]], sites[0].seconds),
    percent(site.seconds, allCalls), duration(site.seconds), whole(site.ranks)]);
  return section("sites", "Time by call site",
    note("Summed over all ranks. The time of short calls is shared out among their sites by sampling."),
    longTable(["Call", "Made in", "", "Share", "Time", "Ranks"], rows, "sites"));
}

function findings() {
  const found = data.findings ?? [];
  return found.length > 0 && section("findings", "Findings of --check", found.map((each) =>
    html("div", { class: "callout" },
      html("p", {}, `${capital(each.severity)}: ${each.text} `, code(each.id)),
      html("ul", {}, each.calls.map((call) => html("li", {}, call))), note(`Fix: ${each.fix}`))));
}

function mostWaitedFor() {
  const worst =
    everyRank.filter((rank) => caused(rank) > 0).sort((one, other) => caused(other) - caused(one)).slice(0, 6);
  const [direct, collective] = kindsOfTraffic;
  return [html("h3", {}, "Most waited for"), legend([direct, collective]),
    table(["Rank", "", "Others waited for it", "It waited for others"], worst.map((rank) => [
      rankListWithHost([rank]),
      bar([[ranks.caused_point_to_point_seconds[rank], direct.colour],
        [ranks.caused_collective_seconds[rank], collective.colour]],
        caused(worst[0])),
      duration(caused(rank)), duration(ranks.waited_seconds[rank])]))];
}

function lateArrivers() {
  return data.late_arrivers.length > 0 && [html("h3", {}, "Last to arrive at collectives"),
    table(["Communicators", "Ranks", "Calls", "Waiting", "Mostly for"],
      data.late_arrivers.slice(0, 6).map((late) => [
      code(late.communicators.join(", ")), whole(late.members), whole(late.calls), duration(late.seconds),
      `${rankList([late.rank])} (${percent(late.seconds_for_rank, late.seconds)})`]))];
}

function waits() {
  const choices = kindChoices(kindsOfTraffic.slice(0, 2), (kind) => data.waits[kind.key]);
  if (choices.length === 0) return section("waits", "Who waited for whom",
    note("No rank was seen to wait for another."));
  const words =
    { rows: "rank that waited", columns: "rank that was waited for", unit: "time", format: duration,
    tip: (row, column, value) => `${capital(row)} waited ${value} for ${column}` };
  return section("waits", "Who waited for whom",
    note("Time in MPI before the other rank had made its call. A column that stands out is a rank that " +
      "others wait for; if that rank waits much itself, the cause lies further on.", blocksNote),
    columns(chooser([choices], ({ kinds }) =>
      heatMap(addMatrices(kinds.map((kind) => data.waits[kind.key])), words)),
      [mostWaitedFor(), lateArrivers()]));
}

function messageSizes() {
  const used = kindsOfTraffic.filter((kind) => sum(data.traffic[kind.key].sizes) > 0);
  const counts =
    data.traffic.collective.sizes.map((_, width) => used.map((kind) => data.traffic[kind.key].sizes[width]));
  const widths = counts.flatMap((amounts, width) => (sum(amounts) > 0 ? [width] : []));
  const least = (width) => (width === 0 ? 0 : 2 ** (width - 1));
  const bars = counts.map((amounts, width) => ({
    label: size(least(width)), amounts,
    tip: [width < 2 ? size(width) : `${size(least(width))} to under ${size(least(width + 1))}`,
      ...used.map((kind, index) => `${kind.name}: ${whole(amounts[index])}`)].join("\n"),
  })).slice(Math.max(0, widths[0] - 2), Math.max(widths.at(-1) + 3, 10));
  const axes = { description: "Message sizes", value: "transfers", format: brief, leastStep: 1,
    leastHeight: 2,
    category: "size (each column goes up to twice that)" };
  return [html("h3", {}, "Message sizes"), legend(used), barsUpright(bars, used, axes, 540, 370)];
}

function traffic() {
  const choices = kindChoices(kindsOfTraffic, (kind) => data.traffic[kind.key].messages);
  const otherJobs = data.bytes_with_other_jobs > 0 &&
    ` Another ${size(data.bytes_with_other_jobs)} went to or from jobs that this mpirun did not start.`;
  if (choices.length === 0) return section("traffic", "Traffic",
    note("The ranks sent each other nothing.", otherJobs));
  const measures =
    [{ name: "Bytes", key: "bytes", format: size }, { name: "Transfers", key: "messages", format: brief }];
  const draw = ({ kinds }, measure) => {
    const matrix = addMatrices(kinds.map((kind) => data.traffic[kind.key][measure.key]));
    const unit = measure.name.toLowerCase();
    if (grandTotal(matrix) === 0) return note("These messages were all empty.");
    return heatMap(matrix, { rows: "from rank", columns: "to rank", unit, format: measure.format,
      leastStep: 1, binary: measure.key === "bytes",
      tip: (row, column, value) => `${measure.name} from ${row} to ${column}: ${value}` });
  };
  return section("traffic", "Traffic",
    note("Collectives count as the transfers that their algorithms make, through shared memory too.",
      blocksNote, otherJobs),
    columns(chooser([choices, measures], draw), messageSizes()));
}

function transports() {
  const used = [["shm", "Shared memory"], ["verbs", "InfiniBand or RoCE"], ["ofi", "libfabric"],
    ["tcp", "TCP"], ["self", "To itself"]]
    .map(([key, name]) => [name, counter(`bytes_sent_${key}`)]).filter(([, bytes]) => bytes > 0);
  const unaided = [
    ["Collective calls that met in shared memory", counter("collectives_direct")],
    ["Collective calls made of direct RDMA writes",
      sum(["rdma_barriers", "rdma_allgathers", "rdma_alltoalls"].map(counter))],
    ["One-sided operations straight to memory", counter("window_accesses_direct")]].filter(([, count]) =>
      count > 0);
  return [html("h2", {}, "Transports"),
    used.length === 0 ? note("None carried a message.") : table(["Messages went by", "", "With headers"],
      used.map(([name, bytes]) =>
        [name, bar([[bytes, seriesColour(0)]], largest(used.map((each) => each[1]))), size(bytes)])),
    unaided.length > 0 &&
      [html("p"), table(["With no message", "Count"], unaided.map(([name, count]) => [name, whole(count)]))]];
}

function shortages() {
  const met = [
    ["failovers", "Failovers: a rail failed, and its peer was reached again"],
    ["sends_parked", "Sends that waited for room in a transport"],
    ["sends_starved", "Small sends that waited for want of credit"],
    ["budget_overdrafts", "Times that a rank went over its budget to end a deadlock"],
    ["verbs_waits", "Waits for an RDMA queue or buffer"],
    ["registrations_refused", "Memory registrations that were refused"],
    ["rdma_declined", "Collectives that lacked registered memory"]].filter(([name]) => counter(name) > 0);
  const notices = data.notices.map((notice) => html("div", { class: "callout" },
    html("p", {}, code(notice.id), ` at ${duration(notice.seconds)}, `,
      notice.ranks.length > 0 ? rankList(notice.ranks) : "mpirun", ": ", notice.text),
    note(notice.advice)));
  return [html("h2", {}, "Failovers and shortages"),
    met.length === 0 ? note("No rail failed, and nothing ran short.")
      : table(["What", "Count"], met.map(([name, words]) => [words, whole(counter(name))])),
    notices, data.notices_left_out > 0 &&
      note(`${counted(data.notices_left_out, "later notice")} are left out.`)];
}

function about() {
  const mostListed = 20;
  const hosts = [...new Set(ranks.host)];
  const more = (list) => (list.length > mostListed ? ` and ${whole(list.length - mostListed)} more` : "");
  const spawned = data.jobs.slice(1);
  return section("about", "About this report", html("ul", { class: "note" }, [
    [`Hosts: ${hosts.slice(0, mostListed).map((host) => data.hosts[host]).join(", ")}${more(hosts)}.`],
    spawned.length > 0 && ["Rank 1:0 is rank 0 of the first spawned job. The spawned jobs: ",
      spawned.slice(0, mostListed).map((job, index) =>
        [index > 0 && ", ", `${index + 1} is `, code(job.command)]), `${more(spawned)}.`],
    largest(ranks.threads) > 1 &&
      "A rank counts as in MPI while any of its threads is. Times by call are summed over threads.",
    "A rank's time runs from MPI_Init to the end of MPI_Finalize.",
    [`Written by Hawser ${data.hawser}. The page holds its data as JSON, `,
      `of format version ${data.version}, in the element `, code("#data"), "."],
  ].map((line) => line && html("li", {}, line))));
}
