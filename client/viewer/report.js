/** The page of `seactl report --html`, which holds its data. Each import must be one line: see html_report.c. */
import { applyTheme } from './colors.js';
import { byId, factList, make } from './dom.js';
import { flameGraph } from './flame.js';
import { countOf, countText, durationText, lostText, timeText } from './format.js';
import { statisticsTable } from './statistics.js';

/** @param {ReportData} data */
function showReport({ session, table, tree }) {
    const lost = lostText(session);
    applyTheme(null);
    document.title = `${session.name} – Seatrace report`;
    document.body.append(
        make('h1', {}, session.name),
        factList([
            ['Recorded', `${session.started} on ${session.host}${session.state === 'complete' ? '' : `, ${session.state}`}`],
            ['Holds', `${countOf(session.events, 'event')} of ${countOf(session.processes, 'process', 'processes')}` +
                ` and ${countOf(session.threads, 'thread')}`],
            ['Lost', lost ? make('span', { className: 'bad' }, lost) : 'nothing'],
            ['Time', `${durationText(Math.max(0, session.to - session.from))}, from ${session.from ? timeText(session.from) : 'the start'}`],
            ...session.filters,
            ['Slices', countText(table.slices)],
        ]),
        make('h2', {}, 'Flame graph'), flameGraph(tree),
        make('h2', {}, 'Statistics'), statisticsTable(table));
}

showReport(JSON.parse(byId('data').textContent ?? ''));
