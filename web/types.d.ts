// What the server sends, and what the page keeps. Amounts named "milli" are thousandths of a card.

interface Status {
  versions: { overview: number; queues: number; doctor: number; cluster: number };
  source: { live: boolean; name: string; namespace: string | null };
  problem: { kind: "connection" | "files"; message: string } | null;
  unread: string[];
  nowMs: number;
}

type FreeState = "idle" | "spare" | "stranded" | "out";

/** What the rest of the card is; then a team's index and its milli, for each holder. */
type Card = [FreeState | "full", ...number[]];

interface MapNode {
  name: string;
  mode: "inventory" | "hami" | "counted" | "dra" | "unreadable";
  model: string;
  cards: Card[];
  out?: string | null;
  stranded?: "cpu" | "memory" | "pods" | "fragments" | null;
  moreCards?: number;
}

interface Team {
  name: string;
  heldMilli: number;
  pods: number;
  waitingPods: number;
}

interface PodName {
  namespace: string;
  name: string;
}

/** Replicas that get the same answer, under the name of the first. */
interface Waiter extends PodName {
  owner: string | null;
  team: number;
  pods: number;
  asks: string;
  sinceMs: number;
  stuck: boolean;
  message: string;
}

interface Rollout extends PodName {
  kind: string;
  component: string | null;
  desired: number;
  updated: number;
  ready: number;
  state: "progressing" | "stalled" | "paused" | "rolled back" | "awaiting deletion";
  message: string;
}

interface Overview {
  totals: Record<
    `${FreeState | "held" | "waiting"}Milli` | "nodes" | "gpuNodes" | "cards" | "waitingPods",
    number
  >;
  teamsAre: "queues" | "namespaces";
  teams: Team[];
  nodes: MapNode[];
  waiting: Waiter[];
  moreWaiting: number;
  rollouts: Rollout[];
}

interface Holder {
  namespace: string | null;
  name: string;
  team: string | null;
  milli: number;
  memoryMiB: number;
  cores: number;
  guessed: boolean;
}

interface CardDetail {
  id: string | null;
  model: string;
  memoryMiB: number;
  state: Card[0];
  fault: string | null;
  heldMilli: number;
  holders: Holder[];
}

interface NodeDetail extends Omit<MapNode, "cards"> {
  cpuMilli: { allocatable: number; free: number };
  memoryBytes: { allocatable: number; free: number };
  cards: CardDetail[];
}

interface Found {
  nodes: string[];
  waiting?: PodName[];
}

interface Fix {
  summary: string;
  node: string;
  commands: string[];
  patch: object | null;
  caveat: string;
}

interface Why extends PodName {
  feasibleNodes: string[];
  message: string;
  gang: string;
  heldBack: string;
  fixes: Fix[];
  blockers: { nodeCount: number; nodes: string[]; reasons: string[] }[];
}

type Amounts = Record<string, number>;

interface Queue {
  path: string;
  parent: string | null;
  leaf: boolean;
  held: Amounts;
  guaranteed: Amounts;
  max: Amounts;
  waitingPods: number;
}

interface Queues {
  file: { configMap: string | null; unread: boolean; fault: string | null; remarks: string[] };
  queues: Queue[];
  rejectedPods: (PodName & { message: string })[];
}

interface Finding {
  cause: string;
  summary: string;
  culprits: string[];
  affected: string[];
  evidence: string[];
  fix: string;
  commands: string[];
}

interface Doctor {
  findings: Finding[];
  unread: string[];
}

/** What the user has chosen. It is kept in the address; "" is no choice. */
interface View {
  search: string;
  team: string;
  model: string;
  state: string;
  size: string;
  /** The panel, as KIND:NAME. */
  open: string;
}

interface State {
  link: "connecting" | "up" | "slow" | "down" | "refused";
  /** When the server last answered, by the browser's clock; 0 if it never has. */
  heardMs: number;
  status?: Status;
  overview?: Overview;
  queues?: Queues;
  doctor?: Doctor;
  view: View;
}

/** Text is always shown as text. What is false, null or undefined is left out. */
type Child = Node | string | false | null | undefined | Child[];
