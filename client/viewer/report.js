/** The page of `seactl report --html`, which holds its data. Each import must be one line: see html_report.c. */
import { applyTheme } from './core/colors.js';
import { byId, factList, make, warningList } from './core/dom.js';
import { countOf, countText, durationText, lostText, removedTexts, sentence, timeText } from './core/format.js';
import { flameGraph } from './panel/flame.js';
import { functionTable } from './panel/functions.js';
import { reportTables } from './panel/report_tables.js';
import { statisticsTable } from './panel/statistics.js';

/** @param {string} title @param {ReportTables} [report] */
function section(title, report) {
    const cuts = report?.warnings.filter(text => text.startsWith('these are')) ?? [];
    return report ? [make('h2', {}, title), warningList(cuts.map(sentence)), reportTables(report)] : [];
}

/** @param {ReportData} data */
function showReport({ session, table, functions, tree, isOfBlocked, plain, ranks, parallel }) {
    const lost = lostText(session), when = [session.started, session.host && `on ${session.host}`].filter(Boolean).join(' ');
    applyTheme(null);
    document.title = `${session.name} – Seatrace report`;
    document.body.append(make('main', {},
        make('h1', {}, session.name),
        factList([
            [session.started ? 'Recorded' : 'Imported', `${when}${session.state === 'complete' ? '' : `, ${session.state}`}`],
            ['Holds', `${countOf(session.events, 'event')} of ${countOf(session.processes, 'process', 'processes')}` +
                ` and ${countOf(session.threads, 'thread')}`],
            ['Not kept', removedTexts(session).join(', ') || null],
            ['Lost', lost ? make('span', { className: 'bad' }, lost) : 'nothing'],
            ['Time', `${durationText(Math.max(0, session.to - session.from))}, from ${session.from ? timeText(session.from) : 'the start'}` +
                (session.evicted ? ' of what the ring holds' : '')],
            ...session.filters,
            ['Slices', table && countText(table.slices)],
        ]),
        warningList(tree.warnings.map(sentence)),
        ...(plain?.summary ?? []).map(text => make('p', { className: 'summary' }, text)),
        make('h2', {}, table ? 'Flame graph' : `Flame graph of ${isOfBlocked ? 'blocked' : 'CPU'} time`),
        flameGraph(tree, {}, table ? 'call' : isOfBlocked ? 'wait' : 'sample'),
        make('h2', {}, functions ? 'Functions' : 'Statistics'), functions && functionTable(functions), table && statisticsTable(table),
        ...section('Work and waiting', parallel), ...section('By rank', ranks)));
}

showReport(JSON.parse(byId('data').textContent ?? ''));
