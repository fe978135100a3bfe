// What the server sends. Times are nanoseconds since the session's start.

interface Span { from: number; to: number }

interface Track {
    id: number; kind: string | null; name: string | null; group: string | null;
    upid: number | null; utid: number | null; tid: number | null;
    /** Events are stored on it, though they may be drawn elsewhere. */
    stores: boolean;
}

interface Process { upid: number; pid: number | null; name: string | null; host: string | null; rank: number | null }

interface Outcome extends Span { name: string; host: string; state: string; events: number; lost: number; hasUncountedLoss: boolean }

interface Session extends Outcome {
    origin: string; folded: number; prepared: number; problem: string | null; density: number[];
    cpus: { cpu: number; track: number }[]; tracks: Track[]; processes: Process[];
}

interface Loss { upid: number | null; utid: number | null; start: number; end: number; reason: string | null; events: number | null }

interface MarksAnswer { isExact: boolean; marks: number[]; counters: (number | string)[]; names: (number | string)[]; losses: Loss[] }

interface Place { id: string; type: string; name: string; track: number; depth: number; ts: number; dur: number }

interface Flow { kind: string | null; isOutgoing: boolean; other: Place | null; fromTs: number; toTs: number }

interface StackFrame { name: string | null; file: string | null; line: number | null; module: string | null }

interface Arg { key: string | null; element: number; value: string | null; frames?: StackFrame[] }

interface StateTimes { running: number; runnable: number; blocked: number }

interface TraceEvent extends Place {
    domain: string | null; kind: string | null; file: string | null; line: number; incomplete: string | null;
    args: Arg[]; flows: Flow[]; notesLeftOut: number; parent?: Place | null; states?: StateTimes | null; value?: string;
    kernel?: { cpu: number; priority: number; endState: string | null; cause: string | null; peer: number };
}

type Bin = [shortest: number, longest: number, count: number];

interface Totals { name: string; domain: string | null; count: number; total: number; self: number }

interface Statistic extends Totals {
    share: number; unfinished: number; mean: number; min: number; p50: number; p99: number; max: number;
    histogram: Bin[]; states: StateTimes | null;
}

/** `parent` is an index into the same list, or -1. */
interface CallPath extends Totals { parent: number; isOffThread: boolean }

interface Profile<Each> { rows: Each[]; leftOut: number; slices: number }

interface ReportData {
    session: Outcome & { started: string; processes: number; threads: number; filters: [string, string][] };
    table: Profile<Statistic>; tree: Profile<CallPath>;
}

// What the page makes of it.

/** One event, or `count` short ones, of which the name and the id are the longest's. */
interface Mark {
    shape: number; incomplete: number; lane: number; start: number; end: number; count: number;
    label: number; name: string; home: number; ordinal: number;
}

interface Sample { start: number; end: number; count: number; home: number; ordinal: number; low: number; high: number; last: number }

/** One track's marks. */
interface Picture extends Span { shift: number; isExact: boolean; edition: number; marks: Mark[]; samples: Sample[] }

interface Row {
    key: string; type: 'group' | 'slices' | 'counter' | 'cpu'; title: string; note: string;
    upid: number | null; utid: number | null;
    /** 0 for none. A thread's states and tracepoints are on its kernel track. */
    track: number; kernelTrack: number;
    members: Row[]; group: Row | null;
    /** From the top of the pinned rows, or of the others. */
    top: number; height: number; isPinned: boolean;
}

/** A row on the screen. */
interface Band { row: Row; y: number }

/** Without rows, it is of all tracks. */
interface TimeRange extends Span { rows: string[] }
