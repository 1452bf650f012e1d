// Draws /api/map with Leaflet. Names go in as text nodes, never as markup.
const NAMED_AT_MOST = 25;
const LEVELS = ["log", "review", "alert"];

const holder = document.getElementById("map");
const { stations, sightings } = await (await fetch(`/api/map${location.search}`)).json();

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function stationLink(id) {
  const title = stations.find((station) => station.id === id)?.title ?? id;
  return element("b", {}, element("a", { href: `/stations/${id}` }, title));
}

function addStation(map, station) {
  const icon = L.divIcon({ className: `post ${station.state}`, iconSize: [16, 16] });
  const marker = L.marker(station.position, { icon, title: station.title }).addTo(map);
  marker.bindPopup(() => element("div", {}, stationLink(station.id), element("small", {}, station.state)));
  if (stations.length <= NAMED_AT_MOST) {
    const place = { permanent: true, direction: "bottom", offset: [0, 4] };
    marker.bindTooltip(element("span", {}, station.title), place);
  }
}

function addSightings(map, { station, position, taxa }) {
  const urgency = Math.max(...taxa.map((taxon) => LEVELS.indexOf(taxon.level)));
  const worst = taxa.filter((taxon) => taxon.level === LEVELS[urgency]);
  const visits = worst.reduce((sum, taxon) => sum + taxon.visits, 0);
  const icon = L.divIcon({
    className: `pin ${LEVELS[urgency]} ${worst.some((taxon) => taxon.first) ? "first" : ""}`,
    html: visits > 99 ? "99+" : String(visits),
    iconSize: [34, 34],
    iconAnchor: [17, 40],
    popupAnchor: [0, -34],
  });
  const line = (taxon) =>
    element(
      "div",
      {},
      element("a", { href: `/visits/${taxon.latest}` }, taxon.name),
      ` × ${taxon.visits}`,
      taxon.first ? element("small", {}, "★ ", element("a", { href: `/visits/${taxon.first}` }, "First record here")) : "",
    );
  L.marker(position, { icon, zIndexOffset: 1000 * (urgency + 1) })
    .bindPopup(() => element("div", { className: "history" }, stationLink(station), ...taxa.map(line)))
    .addTo(map);
}

// Lines of latitude and longitude keep the map readable where no tiles come.
function addGrid(map) {
  map.createPane("grid").style.zIndex = 100;
  const grid = L.layerGroup().addTo(map);
  const style = { pane: "grid", color: "#c4d0ca", weight: 1, interactive: false };
  const draw = () => {
    const view = map.getBounds().pad(0.5);
    const [west, south, east, north] = view.toBBoxString().split(",").map(Number);
    const step = 10 ** Math.round(Math.log10((east - west) / 20));
    grid.clearLayers();
    for (let x = Math.floor(west / step) * step; x < east; x += step) {
      grid.addLayer(L.polyline([[south, x], [north, x]], style));
    }
    for (let y = Math.floor(south / step) * step; y < north; y += step) {
      grid.addLayer(L.polyline([[y, west], [y, east]], style));
    }
  };
  map.on("moveend", draw);
  draw();
}

const positions = [...stations, ...sightings].map((each) => each.position);
if (positions.length) {
  const { tiles, credit, maxZoom } = holder.dataset;
  const map = L.map(holder, { maxZoom: Math.max(16, maxZoom), zoomSnap: 0.5 });
  map.fitBounds(positions, { padding: [Math.min(120, map.getSize().x / 5), 60], maxZoom: 12 });
  if (tiles) {
    const attribution = element("span", {}, credit).innerHTML;
    L.tileLayer(tiles, { attribution, maxNativeZoom: Number(maxZoom), maxZoom: 20 }).addTo(map);
  }
  L.control.scale({ imperial: false }).addTo(map);
  addGrid(map);
  stations.forEach((station) => addStation(map, station));
  sightings.forEach((place) => addSightings(map, place));
} else {
  holder.hidden = true;
  document.getElementById("no-places").hidden = false;
}
