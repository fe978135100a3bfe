// What the server sends. Times are nanoseconds since the recording began.

interface Span { from: number; to: number }

interface Track {
    id: number; kind: string | null; name: string | null; group: string | null;
    upid: number | null; utid: number | null; tid: number | null;
    /** Of the last event that is stored on it, though that may be drawn elsewhere. */
    end: number | null;
}

interface Process { upid: number; pid: number | null; name: string | null; host: string | null; rank: number | null }

interface SessionFacts extends Span {
    name: string; host: string; state: string; events: number; lost: number; hasUncountedLoss: boolean; folded: number; evicted: number;
}

interface Session extends SessionFacts {
    /** `start` is what `--from` counts from, which a ring moves. `baseline` names the session to compare with. */
    generation: number; origin: string; start: number; stopReason: string; baseline: string | null;
    isAggregate: boolean; hasSlices: boolean; hasSamples: boolean; hasBlocked: boolean; hasMessages: boolean; hasWaits: boolean;
    prepared: number; warnings: string[]; problem: string | null; density: number[];
    cpus: { cpu: number; track: number }[]; tracks: Track[]; processes: Process[];
}

interface Loss { upid: number | null; utid: number | null; start: number; end: number; reason: string | null; events: number | null }

interface MarksAnswer { isExact: boolean; marks: number[]; matches: number[]; counters: (number | string)[]; names: (number | string)[]; losses: Loss[] }

interface EventRef { id: string; type: string; name: string; track: number; depth: number; ts: number; dur: number }

interface Flow { kind: string | null; isOutgoing: boolean; other: EventRef | null; fromTs: number; toTs: number }

interface StackFrame { name: string | null; file: string | null; line: number | null; module: string | null }

interface Arg { key: string | null; element: number; value: string | null; frames?: StackFrame[] }

interface StateTimes { running: number; runnable: number; blocked: number }

interface TraceEvent extends EventRef {
    domain: string | null; kind: string | null; file: string | null; line: number; incomplete: string | null;
    args: Arg[]; flows: Flow[]; valuesLeftOut: number; parent?: EventRef | null; states?: StateTimes | null; value?: string;
    weight?: number; frames?: StackFrame[];
    kernel?: { cpu: number; priority: number; endState: string | null; cause: string | null; peer: number };
}

type Bin = [shortest: number, longest: number, count: number];

interface Totals { name: string; module?: string | null; count: number; total: number; self: number }

interface Statistic extends Totals {
    share: number; unfinished: number; mean: number; min: number; p50: number; p99: number; max: number;
    histogram: Bin[]; states: StateTimes | null;
}

/** `parent` is an index into the same list, or -1. */
interface CallPath extends Totals { parent: number; isOffThread: boolean }

interface Profile<Each> { rows: Each[]; leftOut: number; slices: number; warnings: string[] }

interface SampledLine { file: string | null; line: number; self: number; total: number }

interface SampledFunction extends Totals { share: number; selfShare: number; lines: SampledLine[]; linesLeftOut: number }

interface PathLeg extends Span { track: number }

interface CriticalPath { legs: PathLeg[]; steps: { name: string | null; track: number; time: number; via: string | null }[] }

/** `from` and `to` are upids. */
interface MessagePair { from: number; to: number; count: number; bytes: number; latency: number }

interface Change { name: string; before: ChangeSide; after: ChangeSide; noise: number; verdict: string }

/** The sides have rows only for a flame graph, and the whole only for a table. */
interface Comparison { before: Profile<CallPath>; after: Profile<CallPath>; rows: Change[]; leftOut: number }

interface ChangeSide { count: number; value: number }

/** A number is sent as text, which keeps all its digits. */
type SqlCell = null | string | { number: string };

interface SqlResult { columns: string[]; rows: SqlCell[][]; hasMore: boolean }

interface ReportColumn { title: string; unit: string; cells: (number | string | null)[] }

interface ReportTables { tables: { caption: string | null; columns: ReportColumn[] }[]; summary: string[]; warnings: string[] }

interface ReportData {
    session: SessionFacts & { started: string | null; processes: number; threads: number; filters: [string, string][] };
    table?: Profile<Statistic>; functions?: Profile<SampledFunction>; tree: Profile<CallPath>; isOfBlocked: boolean;
    plain?: ReportTables; ranks?: ReportTables; parallel?: ReportTables;
}

// What the page makes of it.

/** An event's id in two parts, as a number holds only 53 bits. */
interface SplitId { idTrack: number; ordinal: number }

/** One event, or `count` short ones, of which the name and the id are the longest's. */
interface Mark extends SplitId {
    shape: number; incomplete: number; lane: number; start: number; end: number; count: number; label: number; name: string;
}

/** `low` and `high` are of the finite values, and NaN if there are none. */
interface CounterMark extends SplitId {
    start: number; end: number; count: number; low: number; high: number; last: number; hasNonFinite: boolean;
}

/** One track's marks, and those of only the events that match `search`. */
interface Picture extends Span {
    shift: number; isExact: boolean; version: number; search: string; marks: Mark[]; matches: Mark[]; counters: CounterMark[];
}

/** The lanes of each part of a row. */
interface Depths { slices: number; tracepoints: number; frames: number; namedFrames: number }

interface Row {
    key: string; type: 'group' | 'slices' | 'counter' | 'cpu'; title: string; note: string;
    upid: number | null; utid: number | null;
    /** 0 for none. A thread's states and tracepoints are on its kernel track. */
    track: number; kernelTrack: number; sampleTrack: number;
    members: Row[]; group: Row | null; depths: Depths;
    /** Of a group: the end of its last event. */
    end: number;
    /** From the top of the fixed rows, or of the others. */
    top: number; height: number; lane: number; isPinned: boolean; isFixed: boolean; isShown: boolean;
}

/** What the user has chosen in a view of the panel, which stays when its numbers change. */
interface ViewMemory { sort?: string; isReversed?: boolean; chosen?: string; way?: string; path?: string[]; search?: HTMLInputElement }

/** A row on the screen. */
interface ScreenRow { row: Row; y: number }

/** Without rows, it is of all tracks. */
interface TimeRange extends Span { rows: string[] }
