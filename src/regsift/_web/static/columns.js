// The file's columns, and which of them is the response. Names arrive spelt for a formula.

import { answerOf } from "./jobs.js";

const NONE = [];

export const columnsOf = (state) => answerOf(state.read)?.columns ?? NONE;

export const isLabel = (column) => ["label", "date"].includes(column.kind);

export const responsesOf = (state) => columnsOf(state).filter((column) => !isLabel(column));

const canBeModelled = ({ kind, summary }) => kind !== "factor" || summary.startsWith("2 levels");

/** As a formula spells it: the typed one's, the chosen one, the example's, or the last that can be. */
export function responseOf(state) {
  const { formula, response } = state.model;
  if (formula) return formula.split("~")[0].trim();
  const codes = responsesOf(state).map((column) => column.code);
  const last = responsesOf(state).findLast(canBeModelled)?.code ?? codes.at(-1);
  return [response, state.file?.response].find((code) => codes.includes(code)) ?? last;
}
